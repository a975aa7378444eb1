# `use SphinxTrain::Config;` loads sphinx_train.cfg, making $CFG_X available as $ST::CFG_X.
#
# A leading `-cfg FILE` on the script's command line names the file; so does the option
# `-cfg => FILE`. The option `-pkg => NAME` loads it into another package than ST.
package SphinxTrain::Config;

use strict;
use File::Spec;

sub import {
    my (undef, %given) = @_;
    my %option = map { s/^-//r => $given{$_} } keys %given;
    if (@ARGV and lc($ARGV[0]) =~ /^--?cfg$/) {
        die "$ARGV[0] needs the name of a file\n" if @ARGV < 2;
        (undef, $option{cfg}) = splice @ARGV, 0, 2;
    }
    $ST::CFG_FILE = $option{cfg} // $ST::CFG_FILE // 'etc/sphinx_train.cfg';
    return unless -r $ST::CFG_FILE;    # SphinxTrain::Util refuses to load without it.

    my $package = $option{pkg} // 'ST';
    die "'$package' is not the name of a package\n" unless $package =~ /^\w+(::\w+)*\z/;
    # `do` would search @INC for a relative path.
    my $path = File::Spec->rel2abs($ST::CFG_FILE);
    eval "package $package; do \$path; die \$@ if \$@; 1" or die $@;
}

1;
