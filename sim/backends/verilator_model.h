// A Verilated design as the `Model` of clock_loop.h.

#include <cstring>
#include <stdexcept>
#include <string>

#include "Vtop.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct Sample {
    bool ready, valid;
};

// Verilator's own versions of these would end the Python process.
void vl_fatal(const char *, int, const char *, const char *message) { throw std::runtime_error(message); }
void vl_finish(const char *, int, const char *) { throw std::runtime_error("Verilog $finish"); }

// A port is an integer of 8 to 64 bits or an array of limbs; on a little-endian host, bytes serve for all.
template <class Port> static void write(Port &port, const uint32_t *limbs) {
    std::memset(&port, 0, sizeof port);
    if (limbs) std::memcpy(&port, limbs, sizeof port);
}

template <class Port> static void read(const Port &port, uint32_t *limbs) {
    limbs[0] = 0;
    std::memcpy(limbs, &port, sizeof port);
}

// Memories with no initial value start as junk, the same on every run.
struct JunkContext : VerilatedContext {
    JunkContext() {
        threads(1);
        randReset(2);
        randSeed(1);
        traceEverOn(VM_TRACE);
    }
};

class Model {
    JunkContext context;
    Vtop top{&context, ""};
    std::string coverage_file;
    Storage storage;
#if VM_TRACE
    VerilatedVcdC vcd;
#endif

    void settle(bool clock) {
        top.clk = clock;
        top.eval();
#if VM_TRACE
        vcd.dump(context.time());
        context.timeInc(5000);  // picoseconds
#endif
    }

public:
    Model([[maybe_unused]] const char *waves, const char *coverage, Storage storage)
        : coverage_file(coverage ? coverage : ""), storage(storage) {
        top.result_ready = 1;
#if VM_TRACE
        top.trace(&vcd, 99);
        vcd.open(waves);
#endif
    }

    ~Model() {
        Verilated::threadContextp(&context);
#if VM_COVERAGE
        context.coveragep()->write(coverage_file);
#endif
    }

    Sample clock(bool reset, const uint32_t *command, uint32_t *result) {
        Verilated::threadContextp(&context);
        top.rst = reset;
        top.command_valid = command != nullptr;
        write(top.command_payload, command);
#if STORAGE_BYTES
        std::memcpy(&top.storage_word, storage.word, STORAGE_BYTES);
#endif
        settle(false);
#if STORAGE_BYTES
        if (top.storage_enable) storage.serve(&top.storage_address, &top.storage_data, &top.storage_mask);
#endif
        const Sample seen{bool(top.command_ready), bool(top.result_valid)};
        if (seen.valid) read(top.result_payload, result);
        settle(true);
        return seen;
    }

    void flush() {
#if VM_TRACE
        vcd.flush();
#endif
    }
};
