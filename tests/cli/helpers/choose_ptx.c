/* Prints, as JSON, what image/ makes of a file on a device: choose_ptx FILE CAPABILITY. */
#include "image/choose.h"
#include "image/options.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    Text file = {0};
    Image image;
    Error error;
    if (count != 3 || !text_read_file(&file, arguments[1], 1 << 30) ||
        !image_open(&image, file.bytes, IMAGE_SIZE_UNKNOWN, &error))
        return 1;
    ImageChoice choice =
        image_choose_ptx(&image, (ImageDevice){(uint32_t)strtoul(arguments[2], NULL, 10), false});
    ImageOptions options = image_parse_options(&choice.ptx);
    ImageTarget target = choice.verdict == IMAGE_FOUND ? choice.ptx.target : choice.target;
    printf("{\"size\": %zu, \"reason\": \"%s\", \"target\": \"%u%.1s\", \"debug\": %d, "
           "\"registers\": %u, \"optimisation\": %d, \"no_fma\": %d, \"line_info\": %d}\n",
           image.size, choice.reason, target.architecture, &target.suffix, options.debug,
           options.max_registers, options.optimisation, options.no_fma, options.line_info);
    text_free(&file);
    return 0;
}
