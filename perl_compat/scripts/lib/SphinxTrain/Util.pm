# What users' scripts call after `use SphinxTrain::Config; use SphinxTrain::Util;`.
package SphinxTrain::Util;

use strict;
use Exporter 'import';
use File::Basename qw(basename dirname);
use File::Path qw(make_path);
use File::Spec;
use POSIX qw(_exit strftime);

our @EXPORT = qw(
    Log LogWarning LogError LogProgress LogStatus HTML_Print FormatURL ImgSrc DateStr
    RunTool RunScript LaunchScript WaitForScript
    GetDict GetLists MultipronTranscriptFile ShouldUseMultipronTranscript SubstParams Trim
);

defined $ST::CFG_DONE
    or die "No configuration is loaded; run this in the project's folder, or give -cfg FILE\n";

#### Messages go to the screen if $CFG_VERBOSE is set, and always to the page NAME.html.

sub Log {
    my ($message, $class) = @_;
    chomp $message;
    $class //= $message =~ /^Phase/ ? 'phase' : '';
    my %indent = (phase => 4, result => 8);
    _show(' ' x $indent{$class} . "$message\n");
    _record($message =~ /^MODULE:/ ? 'h3' : 'p', $class, $message);
}

sub LogWarning { Log("WARNING: $_[0]", 'warning') }
sub LogError   { Log("ERROR: $_[0]",   'error') }
sub LogStatus  { _record('span', "status $_[0]", $_[0]) }

sub LogProgress {
    _show($_[0]);
    _record('span', 'progress', $_[0]);
}

# The one function that takes markup. All the others take text.
sub HTML_Print {
    my ($markup) = @_;
    my $path = "$ST::CFG_BASE_DIR/$ST::CFG_EXPTNAME.html";
    unless (-s $path) {
        my $title = _escape($ST::CFG_EXPTNAME);
        $markup = qq{<!DOCTYPE html>\n<meta charset="utf-8">\n<title>$title</title>\n$markup};
    }
    _write('>>', $path, $markup);
}

sub FormatURL { sprintf '<a href="%s">%s</a>', _url($_[0]), _escape($_[1]) }
sub ImgSrc    { sprintf '<img src="%s">', _url($_[0]) }
sub DateStr   { strftime('%Y-%m-%d %H:%M', localtime) }

sub _show   { print @_ if $ST::CFG_VERBOSE }
sub _escape { $_[0] =~ s/([&<>"'])/'&#' . ord($1) . ';'/ger }
sub _url    { 'file://' . File::Spec->rel2abs($_[0]) =~ s{([^\w/.~-])}{sprintf '%%%02X', ord $1}ger }

sub _record {
    my ($tag, $class, $text) = @_;
    HTML_Print(sprintf qq{<$tag class="%s">%s</$tag>\n}, _escape($class), _escape($text));
}

sub _write {
    my ($mode, $path, $text) = @_;
    open my $file, $mode, $path or die "$path cannot be written: $!\n";
    print {$file} $text;
    close $file or die "$path cannot be written: $!\n";
}

#### Programs and scripts are started with no shell in between.

# Runs a program of $CFG_BIN_DIR or PATH with its output in a log, and returns its exit status.
# Given the number of utterances, it shows progress.
sub RunTool {
    my ($program, $log_path, $utterances, @arguments) = @_;
    my $own = "$ST::CFG_BIN_DIR/$program";
    $program = $own if -f $own and not File::Spec->file_name_is_absolute($program);
    HTML_Print('<p class="result">' . _escape($program) . ' ' . FormatURL($log_path, 'log') . "</p>\n");
    make_path(dirname($log_path));
    open my $log, '>', $log_path or die "$log_path cannot be written: $!\n";

    my $pid = open(my $output, '-|') // die "cannot start a process: $!\n";
    unless ($pid) {
        open STDERR, '>&', \*STDOUT;
        _become($program, @arguments);
    }
    my ($done, $tenths, %count);
    local $| = 1;
    while (my $line = <$output>) {
        print {$log} $line;
        LogError($line) if $line =~ /^FATAL/;
        $count{$1}++ if $line =~ /^\s*(ERROR|WARN)/;
        next unless $utterances and $line =~ /utt>/;
        $done++;
        _show(++$tenths * 10 . '% ') while $tenths < 10 and ($tenths + 1) * $utterances <= $done * 10;
    }
    close $output;
    my $status = _exit_status($?);
    close $log or die "$log_path cannot be written: $!\n";

    _show("\n") if $tenths;
    LogWarning(sprintf '%d errors and %d warnings are in %s', @count{qw(ERROR WARN)}, $log_path)
        if %count;
    LogError("$program failed with status $status; see $log_path") if $status;
    LogStatus($status ? 'FAILED' : 'completed');
    return $status;
}

# Runs a Perl script on the same configuration, and returns what `system` does.
sub RunScript { system {$^X} _script_command(@_) }

# Starts a script, given alone or as [script, arguments], once the jobs in @$after have ended.
# Returns a value for WaitForScript, which with the plain Queue is what RunScript returns.
sub LaunchScript {
    my ($name, $command, $after) = @_;
    my @command = ref $command ? @$command : $command;
    return RunScript(@command) unless _runs_in_background();

    WaitForScript(@{ $after // [] });
    make_path($ST::CFG_QMGR_DIR);
    my $pid = fork // die "cannot start a process: $!\n";
    return $pid if $pid;
    unless (open STDOUT, '>', "$ST::CFG_QMGR_DIR/$name.out"
        and open STDERR, '>', "$ST::CFG_QMGR_DIR/$name.err")
    {
        warn "$ST::CFG_QMGR_DIR cannot be written: $!\n";
        _exit(1);
    }
    _become(_script_command(@command));
}

my %ended;    # The wait status of each job that has been waited for.

# Waits for jobs, and returns the exit status of the first that failed, or 0.
sub WaitForScript {
    my @statuses = @_;
    if (_runs_in_background()) {
        for my $pid (@_) {
            $ended{$pid} = $? if waitpid($pid, 0) > 0;
        }
        @statuses = @ended{@_};
    }
    my ($failure) = grep { $_ } @statuses;
    return _exit_status($failure // 0);
}

sub _runs_in_background {
    my $queue = $ST::CFG_QUEUE_TYPE // 'Queue';
    die "\$CFG_QUEUE_TYPE is '$queue'; scripts can use only Queue and Queue::POSIX\n"
        unless $queue eq 'Queue' or $queue eq 'Queue::POSIX';
    return $queue eq 'Queue::POSIX';
}

# A relative name is looked for in the caller's stage of $CFG_SCRIPT_DIR, then beside the caller.
sub _script_command {
    my ($script, @arguments) = @_;
    my $here = File::Spec->rel2abs(dirname($0));
    my $in_stage = File::Spec->rel2abs($script, "$ST::CFG_SCRIPT_DIR/" . basename($here));
    $script = -f $in_stage ? $in_stage : File::Spec->rel2abs($script, $here);
    return $^X, $script, -cfg => File::Spec->rel2abs($ST::CFG_FILE), @arguments;
}

sub _become {
    exec { $_[0] } @_ or syswrite STDERR, "FATAL: $_[0] cannot be run: $!\n";
    _exit(127);
}

# A program that a signal ended has failed too.
sub _exit_status { $_[0] & 127 ? 128 + ($_[0] & 127) : $_[0] >> 8 }

#### The project's files. These agree with cytrain.recipe.project.

sub _is_on          { $_[0] =~ /^\s*(yes|true|1)\s*$/i }
sub _alignment_file { "$ST::CFG_BASE_DIR/falignout/$ST::CFG_EXPTNAME.$_[0]" }

sub GetDict {
    return _alignment_file('spdict') if _is_on($ST::CFG_FORCE_ALIGN_SPD);
    return $ST::CFG_DICTIONARY . (_is_on($ST::CFG_G2P_MODEL) ? '.full' : '');
}

# Returns the file list and the transcripts that training reads.
sub GetLists {
    return map { "$ST::CFG_BASE_DIR/vtlnout/$ST::CFG_EXPTNAME.aligned$_" } qw(files transcripts)
        if _is_on($ST::CFG_VTLN);
    return map { _alignment_file($_) } qw(alignedfiles sptranscripts)
        if _is_on($ST::CFG_FORCE_ALIGN_SPD);
    return map { _alignment_file($_) } qw(alignedfiles alignedtranscripts)
        if _is_on($ST::CFG_FORCEDALIGN);
    return $ST::CFG_LISTOFFILES,
        ShouldUseMultipronTranscript() ? MultipronTranscriptFile() : $ST::CFG_TRANSCRIPTFILE;
}

sub MultipronTranscriptFile {
    "$ST::CFG_BASE_DIR/multipron_align/$ST::CFG_EXPTNAME.multipron.transcription";
}

sub ShouldUseMultipronTranscript { _is_on($ST::CFG_MULTIPRON) && -f MultipronTranscriptFile() }

# Copies a file with variables put in for __CFG_X__, leaving out lines whose variable is not set.
sub SubstParams {
    my ($from, $to) = @_;
    open my $template, '<', $from or die "$from cannot be read: $!\n";
    no strict 'refs';
    my @complete = grep { not grep { not defined ${"ST::$_"} } /__(\w+?)__/g } <$template>;
    _write('>', $to, join '', map { s/__(\w+?)__/${"ST::$1"}/gr } @complete);
}

sub Trim { $_[0] =~ s/^\s+|\s+$//gr }

1;
