#ifndef PDB_CORE_VERSION_H
#define PDB_CORE_VERSION_H

#define PDB_VERSION "0.1.0"

#endif
