* Staff a desk at least cost. Each row is four hours of the day, and needs some people present.
NAME          SHIFTS
ROWS
 N  wages
 G  h00-04
 G  h04-08
 G  h08-12
 G  h12-16
 G  h16-20
 G  h20-24
COLUMNS
    MARKER    'MARKER'   'INTORG'
    night     wages      200   h00-04   1
    night     h04-08     1
    early     wages      160   h04-08   1
    early     h08-12     1
    day       wages      140   h08-12   1
    day       h12-16     1
    late      wages      150   h12-16   1
    late      h16-20     1
    evening   wages      170   h16-20   1
    evening   h20-24     1
    split     wages      165   h08-12   1
    split     h16-20     1
    overnight wages      210   h20-24   1
    overnight h00-04     1
    MARKER    'MARKER'   'INTEND'
RHS
    need      h00-04     2     h04-08   3
    need      h08-12     9     h12-16   7
    need      h16-20     10    h20-24   4
BOUNDS
 UP most      night      6
 UP most      early      6
 UP most      day        6
 UP most      late       6
 UP most      evening    6
 UP most      split      6
 UP most      overnight  6
ENDATA
