// What the CUDA programs share. Each request is a line on standard input. Each reply is a line on standard
// output: a number, or the text of an error. There is one reply at the start, too.
//
//   load LEN...      columns of LEN words each; replies, reads their bytes, and replies again
//   run TIMES JOB    replies with the seconds that TIMES runs took
//   spoil            overwrites every result
//   check JOB        has the program check the job's result itself
//   result           replies with the number of words in the last job's result, then with their bytes
//   quit

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

using Word = unsigned int;
using Columns = std::vector<std::vector<Word>>;

#define TRY(call) require_success((call), #call)

static void require_success(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

static void require(bool condition, const char *message) {
    if (!condition) throw std::runtime_error(message);
}

template <typename T>
static T *allocate(size_t count) {
    void *memory = nullptr;
    TRY(cudaMalloc(&memory, std::max<size_t>(count, 1) * sizeof(T)));
    return static_cast<T *>(memory);
}

inline Word *allocate_pinned(size_t count) {
    void *memory = nullptr;
    TRY(cudaMallocHost(&memory, count * sizeof(Word)));
    return static_cast<Word *>(memory);
}

template <typename T>
static void to_device(T *to, const T *from, size_t count) {
    TRY(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyHostToDevice));
}

template <typename T>
static void to_host(T *to, const T *from, size_t count) {
    TRY(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDeviceToHost));
}

template <typename T>
static T *upload(const std::vector<T> &values) {
    T *copy = allocate<T>(values.size());
    to_device(copy, values.data(), values.size());
    return copy;
}

template <typename T>
static std::vector<T> download(const T *values, size_t count) {
    std::vector<T> copy(count);
    to_host(copy.data(), values, count);
    return copy;
}

// The blocks of 256 that give this many threads.
inline Word blocks(size_t threads) { return Word((threads + 255) / 256); }

// Runs a CUB algorithm, with memory that is kept from call to call.
template <typename Algorithm>
static void with_scratch(Algorithm algorithm) {
    static char *scratch = nullptr;
    static size_t capacity = 0;
    size_t bytes = 0;
    TRY(algorithm(nullptr, bytes));
    if (bytes > capacity) {
        TRY(cudaFree(scratch));
        scratch = allocate<char>(capacity = bytes);
    }
    TRY(algorithm(scratch, bytes));
}

template <typename Work>
static double seconds(int times, Work work) {
    TRY(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < times; round++) work();
    TRY(cudaDeviceSynchronize());
    TRY(cudaGetLastError());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static void reply(double number) {
    std::printf("%.17g\n", number);
    std::fflush(stdout);
}

// For a program whose results the harness checks.
struct CheckedByHarness {
    void check(const std::string &job) const { throw std::runtime_error("ask for the result of " + job); }
};

static Columns read_columns(std::istream &lens) {
    Columns columns;
    for (size_t len; lens >> len;) columns.emplace_back(len);
    reply(0);
    for (auto &it : columns)
        require(std::fread(it.data(), sizeof(Word), it.size(), stdin) == it.size(), "the columns are cut short");
    return columns;
}

template <typename Data>
static void answer(Data &data, const std::string &line) {
    std::istringstream request(line);
    std::string verb, job;
    int times = 0;
    request >> verb;
    if (verb == "result") {
        std::vector<Word> words = data.result();
        reply(double(words.size()));
        std::fwrite(words.data(), sizeof(Word), words.size(), stdout);
        std::fflush(stdout);
        return;
    }
    if (verb == "run" && request >> times >> job) return reply(data.run(job, request, times));
    if (verb == "load") data.load(read_columns(request));
    else if (verb == "spoil") data.spoil();
    else if (verb == "check" && request >> job) data.check(job);
    else throw std::runtime_error("unknown request: " + line);
    reply(0);
}

// Replies with the error, if `work` throws one.
template <typename Work>
static bool attempt(Work work) {
    try {
        work();
        return true;
    } catch (const std::exception &error) {
        std::printf("CUDA: %s\n", error.what());
        std::fflush(stdout);
        return false;
    }
}

template <typename Data>
static int serve() {
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    if (!attempt([] { TRY(cudaSetDevice(0)); })) return 1;
    reply(0);
    Data data;
    for (std::string line; std::getline(std::cin, line) && line != "quit";)
        attempt([&] { answer(data, line); });
    return 0;
}
