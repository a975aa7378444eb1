# Hands a stage script's work to the sphinxtrain command.
package SphinxTrain::Stage;

use strict;
use Exporter 'import';
use SphinxTrain::Config;

our @EXPORT = qw(run_stage);

sub run_stage {
    my ($stage) = @_;
    die "$0 takes only -cfg FILE, not '@ARGV'; it runs the whole stage\n" if @ARGV;

    # A project's own installation need not be on PATH. SphinxTrain's $CFG_BIN_DIR has no such file.
    my $own = "$ST::CFG_BIN_DIR/sphinxtrain";
    my $program = $ST::CFG_BIN_DIR && -f $own && -x _ ? $own : 'sphinxtrain';
    exec {$program} $program, '--cfg', $ST::CFG_FILE, '-s', $stage, 'run'
        or die "$program cannot be run: $!; put cytrain's programs on PATH\n";
}

1;
