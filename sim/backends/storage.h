// The bytes behind a memory model's storage port, which belong to storage.py.

#include <cstdint>
#include <cstring>
#include <stdexcept>

struct Storage {
    uint8_t *bytes;
    uint64_t size;
#if STORAGE_BYTES
    uint8_t word[STORAGE_BYTES] = {};

    // One enabled clock. The ports are little-endian, as the host is.
    void serve(const void *address_port, const void *data_port, const void *mask_port) {
        const auto *data = static_cast<const uint8_t *>(data_port), *mask = static_cast<const uint8_t *>(mask_port);
        uint64_t address;
        std::memcpy(&address, address_port, sizeof address);
        if (address >= size / STORAGE_BYTES)
            throw std::runtime_error("the core used an address beyond the end of its memory");
        uint8_t *stored = bytes + address * STORAGE_BYTES;
        std::memcpy(word, stored, STORAGE_BYTES);
        for (int byte = 0; byte < STORAGE_BYTES; byte++)
            if (mask[byte / 8] >> byte % 8 & 1) stored[byte] = data[byte];
    }
#endif
};
