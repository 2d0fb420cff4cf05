// The CUDA contenders. Each request is a line on standard input. Each reply is a line on standard
// output: a number, or the text of an error. There is one reply at the start, too.
//
//   load LEN...      columns of LEN words each; replies, reads their bytes, and replies again
//   run TIMES JOB    replies with the seconds that TIMES runs and one wait took. JOB is upload,
//                    download, pageable-upload, pageable-download, nodes, or KERNEL BLOCK SHARED_PERCENT SHARED_BYTES
//   spoil            overwrites every result
//   check JOB        compares what a transfer moved with the columns
//   totals           replies with the node count, then the bytes of the last kernel's result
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

#include "kernels.cuh"

#define TRY(call) require_success((call), #call)

static void require_success(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

static void require(bool condition, const char *message) {
    if (!condition) throw std::runtime_error(message);
}

// The columns of a graph, as in shapes/graph.rs.
enum { POS, ENDS, WEIGHT, FIELDS = 5, GRAPH_COLUMNS = WEIGHT + FIELDS };

// One allocation for each node is timed on this many nodes, and the time scaled to all.
constexpr size_t TIMED_NODES = 25000;

struct Node {
    Word *pos;
    Word len;
    Word fields[FIELDS];
};

template <typename T>
static T *allocate(size_t count) {
    void *memory = nullptr;
    TRY(cudaMalloc(&memory, std::max<size_t>(count, 1) * sizeof(T)));
    return static_cast<T *>(memory);
}

static Word *allocate_pinned(size_t count) {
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

template <typename Work>
static double seconds(int times, Work work) {
    TRY(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < times; round++) work();
    TRY(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static void reply(double number) {
    std::printf("%.17g\n", number);
    std::fflush(stdout);
}

// One value, which lives as long as the process.
class Data {
    std::vector<size_t> starts{0};
    size_t words = 0;
    Word *host = nullptr, *device = nullptr;          // the columns, end to end
    Word *uploaded = nullptr, *downloaded = nullptr;  // where the transfers put them
    std::vector<Word> pageable, pageable_downloaded;  // as host and downloaded, but not pinned
    Word n = 0, *offsets = nullptr, *pos = nullptr, *weight = nullptr, *total = nullptr;
    std::vector<Node> nodes;
    Node *device_nodes = nullptr;

    const Word *column(size_t index) const { return host + starts[index]; }
    Word list_start(size_t node) const { return node == 0 ? 0 : column(ENDS)[node - 1]; }

    void load_graph() {
        n = Word(starts[ENDS + 1] - starts[ENDS]);
        offsets = allocate<Word>(n + 1);
        TRY(cudaMemset(offsets, 0, sizeof(Word)));
        to_device(offsets + 1, column(ENDS), n);
        pos = allocate<Word>(starts[POS + 1]);
        to_device(pos, column(POS), starts[POS + 1]);
        weight = allocate<Word>(n);
        to_device(weight, column(WEIGHT), n);
        total = allocate<Word>(n);
    }

    void upload_nodes() {
        for (size_t i = 0; i < std::min<size_t>(n, TIMED_NODES); i++) {
            Node node{};
            node.len = column(ENDS)[i] - list_start(i);
            for (int field = 0; field < FIELDS; field++) node.fields[field] = column(WEIGHT + field)[i];
            if (node.len > 0) {
                node.pos = allocate<Word>(node.len);
                to_device(node.pos, column(POS) + list_start(i), node.len);
            }
            nodes.push_back(node);
        }
        device_nodes = allocate<Node>(nodes.size());
        to_device(device_nodes, nodes.data(), nodes.size());
    }

    void free_nodes() {
        for (Node &node : nodes) TRY(cudaFree(node.pos));
        nodes.clear();
        TRY(cudaFree(device_nodes));
        device_nodes = nullptr;
    }

    void check_nodes() const {
        std::vector<Node> copies(nodes.size());
        to_host(copies.data(), device_nodes, copies.size());
        for (size_t i = 0; i < copies.size(); i++) {
            const Node &node = copies[i];
            require(node.len == column(ENDS)[i] - list_start(i), "a length came back changed");
            for (int field = 0; field < FIELDS; field++)
                require(node.fields[field] == column(WEIGHT + field)[i], "a field came back changed");
            if (node.len > 0) to_host(downloaded, node.pos, node.len);
            require(std::equal(downloaded, downloaded + node.len, column(POS) + list_start(i)),
                    "a list came back changed");
        }
    }

    double run_kernel(Kernel kernel, std::istream &launch, int times) {
        Word block = 0, shared_bytes = 0;
        int shared_percent = 0;
        require(bool(launch >> block >> shared_percent >> shared_bytes), "the launch is incomplete");
        TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, shared_percent));
        void *arguments[] = {&n, &offsets, &pos, &weight, &total};
        Word grid = (n + block - 1) / block;
        return seconds(times, [&] { TRY(cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes)); });
    }

public:
    void load(std::istream &lens) {
        for (size_t len; lens >> len;) starts.push_back(starts.back() + len);
        words = starts.back();
        host = allocate_pinned(words);
        downloaded = allocate_pinned(words);
        device = allocate<Word>(words);
        uploaded = allocate<Word>(words);
        reply(0);
        require(std::fread(host, sizeof(Word), words, stdin) == words, "the columns are cut short");
        to_device(device, host, words);
        pageable.assign(host, host + words);
        pageable_downloaded.resize(words);
        if (starts.size() == GRAPH_COLUMNS + 1) load_graph();
    }

    double run(const std::string &job, std::istream &launch, int times) {
        if (job == "upload") return seconds(times, [&] { to_device(uploaded, host, words); });
        if (job == "download") return seconds(times, [&] { to_host(downloaded, device, words); });
        if (job == "pageable-upload") return seconds(times, [&] { to_device(uploaded, pageable.data(), words); });
        if (job == "pageable-download")
            return seconds(times, [&] { to_host(pageable_downloaded.data(), device, words); });
        require(n > 0, "this job needs a graph");
        if (job != "nodes") return run_kernel(KERNELS.at(job), launch, times);
        double sum = 0;
        for (int round = 0; round < times; round++) {
            free_nodes();
            sum += seconds(1, [&] { upload_nodes(); });
        }
        return sum * n / nodes.size();
    }

    void spoil() {
        std::memset(downloaded, 0x5e, words * sizeof(Word));
        std::fill(pageable_downloaded.begin(), pageable_downloaded.end(), 0x5e5e5e5e);
        TRY(cudaMemset(uploaded, 0x5e, words * sizeof(Word)));
        if (n > 0) TRY(cudaMemset(total, 0x5e, n * sizeof(Word)));
    }

    void check(const std::string &job) const {
        if (job == "nodes") return check_nodes();
        if (job == "upload" || job == "pageable-upload") to_host(downloaded, uploaded, words);
        const Word *result = job == "pageable-download" ? pageable_downloaded.data() : downloaded;
        require(std::equal(host, host + words, result), "the bytes came back changed");
    }

    void send_totals() const {
        to_host(downloaded, total, n);
        reply(n);
        std::fwrite(downloaded, sizeof(Word), n, stdout);
        std::fflush(stdout);
    }
};

static void serve(Data &data, const std::string &line) {
    std::istringstream request(line);
    std::string verb, job;
    int times = 0;
    request >> verb;
    if (verb == "totals") return data.send_totals();
    if (verb == "run" && request >> times >> job) return reply(data.run(job, request, times));
    if (verb == "load") data.load(request);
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

int main() {
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    if (!attempt([] { TRY(cudaSetDevice(0)); })) return 1;
    reply(0);
    Data data;
    for (std::string line; std::getline(std::cin, line) && line != "quit";)
        attempt([&] { serve(data, line); });
    return 0;
}
