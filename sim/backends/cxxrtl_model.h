// A CXXRTL design as the `Model` of clock_loop.h. The generated C++ comes before this file.

#include <cstring>
#include <stdexcept>
#if WAVES
#include <cxxrtl/cxxrtl_vcd.h>
#include <fstream>
#endif

struct Sample {
    bool ready, valid;
};

// An output is a `wire` if a register drives it, and otherwise a `value`.
template <size_t Bits> static const uint32_t *limbs(const cxxrtl::value<Bits> &port) { return port.data; }
template <size_t Bits> static const uint32_t *limbs(const cxxrtl::wire<Bits> &port) { return port.curr.data; }

class Model {
    cxxrtl_design::p_simulated top;
    Storage storage;
#if WAVES
    cxxrtl::vcd_writer vcd;
    std::ofstream file;
    uint64_t time = 0;
#endif

    Sample sample(uint32_t *result) {
#if STORAGE_BYTES
        if (*limbs(top.p_storage__enable))
            storage.serve(limbs(top.p_storage__address), limbs(top.p_storage__data), limbs(top.p_storage__mask));
#endif
        const Sample seen{bool(*limbs(top.p_command__ready)), bool(*limbs(top.p_result__valid))};
        if (seen.valid) std::memcpy(result, limbs(top.p_result__payload), 4 * RESULT_LIMBS);
        return seen;
    }

    void settle(bool clock) {
        top.p_clk.set(clock);
        top.step();
#if WAVES
        top.step();  // logic that follows the registers, for the waveform only
        vcd.sample(5 * time++);
        file << vcd.buffer;
        vcd.buffer.clear();
#endif
    }

public:
    Model([[maybe_unused]] const char *waves, const char *, Storage storage) : storage(storage) {
        top.p_result__ready.set(true);
#if WAVES
        cxxrtl::debug_items items;
        top.debug_info(&items, nullptr, "core ");
        vcd.timescale(1, "ns");
        vcd.add_without_memories(items);
        file.open(waves);
#endif
    }

    Sample clock(bool reset, const uint32_t *command, uint32_t *result) {
        top.p_rst.set(reset);
        top.p_command__valid.set(command != nullptr);
        if (command)
            std::memcpy(top.p_command__payload.data, command, 4 * COMMAND_LIMBS);
        else
            top.p_command__payload = {};
#if STORAGE_BYTES
        std::memcpy(top.p_storage__word.data, storage.word, STORAGE_BYTES);
#endif
        if (ONE_PASS) {
            // One pass finds both the outputs before the edge and the state after it, so skip the low half.
            top.eval();
            const Sample seen = sample(result);
            top.commit();
            return seen;
        }
        settle(false);
        const Sample seen = sample(result);
        settle(true);
        return seen;
    }

    void flush() {
#if WAVES
        if (!file.flush()) throw std::runtime_error("the waveform could not be written");
#endif
    }
};
