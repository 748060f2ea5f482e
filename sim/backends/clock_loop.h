// The clock loop of the compiled simulators, called through ctypes. stepping.py is the same loop in Python.
//
// The including file defines `Model`:
//   Model(const char *waves, const char *coverage, Storage storage)   either file may be null
//   Sample clock(bool reset, const uint32_t *command, uint32_t *result)
//       One clock, with no command if `command` is null. Outputs are those from before the edge.
//   void flush()

#include <cstdint>
#include <exception>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

// Limits going in, and what is left of them coming out.
struct Budget {
    int64_t clocks, operations, quiet, patience, commands, results;
};

static thread_local std::string failure;

// Exceptions must not reach Python's C frames; a negative answer sends the caller to `last_failure`.
template <class Action> static int guarded(Action action) {
    try {
        return action();
    } catch (const std::exception &error) {
        failure = error.what();
        return -1;
    }
}

EXPORT const char *last_failure() { return failure.c_str(); }

EXPORT int open_model(Model **model, const char *waves, const char *coverage, uint8_t *bytes, uint64_t size) {
    return guarded([&] {
        *model = new Model(waves, coverage, Storage{bytes, size});
        return 0;
    });
}

EXPORT void close_model(Model *model) { delete model; }

EXPORT int idle(Model *model, bool reset, int64_t clocks) {
    return guarded([&] {
        uint32_t ignored[RESULT_LIMBS];
        while (clocks-- > 0)
            if (model->clock(reset, nullptr, ignored).ready) return 1;
        return 0;
    });
}

EXPORT int run(Model *model, Budget *budget, const uint32_t *command, uint32_t *result, int64_t *time) {
    return guarded([&] {
        Budget left = *budget;
        while (left.clocks > 0 && left.operations > 0 && left.quiet > 0 && left.results > 0) {
            const Sample sample = model->clock(false, left.commands ? command : nullptr, result);
            left.clocks--;
            left.quiet--;
            if (sample.ready && left.commands) {
                command += COMMAND_LIMBS;
                left.commands--;
                left.quiet = left.patience;
            }
            if (sample.valid) {
                *time++ = budget->clocks - left.clocks;
                left.operations -= result[0] & 1;
                result += RESULT_LIMBS;
                left.results--;
                left.quiet = left.patience;
            }
        }
        *budget = left;
        model->flush();
        return 0;
    });
}
