#!/usr/bin/env perl
use FindBin;
use lib "$FindBin::RealBin/../lib";
use SphinxTrain::Stage;

run_stage('48');
