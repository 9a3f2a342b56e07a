# DESCRIPTION

Stores every run that it finds in the given files and folders. Formats are told
apart by content. A run is stored whole or not at all, and loading the same
content again changes nothing, so a growing folder can be loaded after each job.

The app, date and sizes come from the file where it has them. Folder names in
Extra-P's convention, such as _kripke.p8.d2.r1_, give parameters; *--pattern*
reads other names. Flags override both.

A file that cannot be read is named with the place and the cause; the others
load, and the exit status is 1. A run that lacks ranks, or a log that was cut
short, is stored as _partial_ and stays out of scaling series.
