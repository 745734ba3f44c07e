/* libtiff, loaded at its first use. The Makefile finds its name, SEG_LIBTIFF. */
#ifndef SEG_IMAGES_LATE_LIBTIFF_H
#define SEG_IMAGES_LATE_LIBTIFF_H

#include <tiffio.h>

#include "core/base/late.h"

#define TIFFClientOpenExt SEG_LATE(SEG_LIBTIFF, TIFFClientOpenExt)
#define TIFFClose SEG_LATE(SEG_LIBTIFF, TIFFClose)
#define TIFFGetField SEG_LATE(SEG_LIBTIFF, TIFFGetField)
#define TIFFGetFieldDefaulted SEG_LATE(SEG_LIBTIFF, TIFFGetFieldDefaulted)
#define TIFFIsTiled SEG_LATE(SEG_LIBTIFF, TIFFIsTiled)
#define TIFFLastDirectory SEG_LATE(SEG_LIBTIFF, TIFFLastDirectory)
#define TIFFNumberOfStrips SEG_LATE(SEG_LIBTIFF, TIFFNumberOfStrips)
#define TIFFNumberOfTiles SEG_LATE(SEG_LIBTIFF, TIFFNumberOfTiles)
#define TIFFOpenOptionsAlloc SEG_LATE(SEG_LIBTIFF, TIFFOpenOptionsAlloc)
#define TIFFOpenOptionsFree SEG_LATE(SEG_LIBTIFF, TIFFOpenOptionsFree)
#define TIFFOpenOptionsSetErrorHandlerExtR SEG_LATE(SEG_LIBTIFF, TIFFOpenOptionsSetErrorHandlerExtR)
#define TIFFOpenOptionsSetMaxSingleMemAlloc                                                        \
    SEG_LATE(SEG_LIBTIFF, TIFFOpenOptionsSetMaxSingleMemAlloc)
#define TIFFOpenOptionsSetWarningHandlerExtR                                                       \
    SEG_LATE(SEG_LIBTIFF, TIFFOpenOptionsSetWarningHandlerExtR)
#define TIFFReadDirectory SEG_LATE(SEG_LIBTIFF, TIFFReadDirectory)
#define TIFFReadEncodedStrip SEG_LATE(SEG_LIBTIFF, TIFFReadEncodedStrip)
#define TIFFReadEncodedTile SEG_LATE(SEG_LIBTIFF, TIFFReadEncodedTile)
#define TIFFReadRGBAImageOriented SEG_LATE(SEG_LIBTIFF, TIFFReadRGBAImageOriented)
#define TIFFScanlineSize64 SEG_LATE(SEG_LIBTIFF, TIFFScanlineSize64)
#define TIFFStripSize64 SEG_LATE(SEG_LIBTIFF, TIFFStripSize64)
#define TIFFTileRowSize64 SEG_LATE(SEG_LIBTIFF, TIFFTileRowSize64)
#define TIFFTileSize64 SEG_LATE(SEG_LIBTIFF, TIFFTileSize64)

#endif
