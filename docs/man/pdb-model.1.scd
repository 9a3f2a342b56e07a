# DESCRIPTION

Fits a formula to the whole run and to its largest events, for each series that
*pdb-scaling*(1) would show, and predicts other sizes with 90% intervals. If the
series differ in one numeric parameter with three values or more, they share a
model over both.

The back-test says how well the largest sizes are predicted from the smaller
ones. Expect no better beyond them.

The tables are _models_, _predictions_ and _summary_. The whole run is the event
_total_.
