#ifndef SEG_BASE_VERSION_H
#define SEG_BASE_VERSION_H

#define SEG_VERSION "0.2.0"

#endif
