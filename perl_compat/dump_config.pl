#!/usr/bin/env perl
# Evaluates a sphinx_train.cfg and writes its variables for cytrain.recipe.config.
#
# The output is fields with a NUL between them: a version, then "$NAME", value for each scalar and
# "@NAME", item for each item of an array.

# This comes first so that the file sees none of our variables.
sub evaluate { package ST; do $_[0]; return $@ }

use strict;

# Whatever the file prints, itself or through a program that it starts, goes to standard error.
open my $dump, '>&', \*STDOUT or die "cannot duplicate standard output: $!\n";
open STDOUT, '>&', \*STDERR or die "cannot redirect standard output: $!\n";
binmode $dump;

unshift @INC, __FILE__ =~ s{[^/]*$}{scripts/lib}r;
if (my $error = evaluate(shift)) {
    print STDERR $error;
    exit 1;
}

my @fields = ('cytrain-config 1');
for my $name (sort grep { /^\w+$/ } keys %ST::) {
    no strict 'refs';
    push @fields, "\$$name", ${"ST::$name"} if defined ${"ST::$name"};
    push @fields, "\@$name", $_ // '' for @{"ST::$name"};
}
for my $field (@fields) {
    utf8::encode($field) if utf8::is_utf8($field);
    die "a value holds a NUL character\n" if $field =~ /\0/;
}
local ($,, $\);
print {$dump} join "\0", @fields;
close $dump or die "cannot write the variables: $!\n";
