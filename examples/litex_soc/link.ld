INCLUDE regions.ld
ENTRY(_start)

SECTIONS
{
    .text : { KEEP(*(.text.start)) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) } > rom
    /* Nothing writes this section at start-up, so it lasts through a reset. */
    .noinit (NOLOAD) : { *(.noinit) } > sram
    .bss (NOLOAD) : ALIGN(4) { _bss_start = .; *(.bss .bss.* .sbss .sbss.*) . = ALIGN(4); _bss_end = .; } > sram
    .data : { *(.data .data.* .sdata .sdata.*) } > sram
    ASSERT(SIZEOF(.data) == 0, "start.S does not copy initialised variables")
    _stack_top = ORIGIN(sram) + LENGTH(sram);
}
