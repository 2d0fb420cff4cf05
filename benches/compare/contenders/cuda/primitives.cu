// CUB on two columns, keys and values. A job is sort, scan or remove.

#include <cub/cub.cuh>

#include "protocol.cuh"

struct IsEven {
    __device__ bool operator()(Word number) const { return number % 2 == 0; }
};

class Data : public CheckedByHarness {
    int n = 0, *kept = nullptr;
    Word *keys = nullptr, *values = nullptr, *out = nullptr;
    size_t out_len = 0;

    void sort() {
        with_scratch([&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, out, values, out + n, n);
        });
        out_len = 2 * size_t(n);
    }

    void scan() {
        with_scratch([&](void *scratch, size_t &bytes) {
            return cub::DeviceScan::ExclusiveSum(scratch, bytes, keys, out, n);
        });
        out_len = n;
    }

    // As after usm's `remove`, the host knows the new length.
    void remove_odd() {
        with_scratch([&](void *scratch, size_t &bytes) {
            return cub::DeviceSelect::If(scratch, bytes, keys, out, kept, n, IsEven());
        });
        out_len = download(kept, 1)[0];
    }

public:
    void load(const Columns &columns) {
        n = int(columns[0].size());
        keys = upload(columns[0]);
        values = upload(columns[1]);
        out = allocate<Word>(2 * size_t(n));
        kept = allocate<int>(1);
    }

    double run(const std::string &job, std::istream &, int times) {
        return seconds(times, [&] { job == "sort" ? sort() : job == "scan" ? scan() : remove_odd(); });
    }

    void spoil() { TRY(cudaMemset(out, 0x5e, 2 * size_t(n) * sizeof(Word))); }

    std::vector<Word> result() const { return download(out, out_len); }
};

int main() { return serve<Data>(); }
