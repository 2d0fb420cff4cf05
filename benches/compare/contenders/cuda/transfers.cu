// Transfers of one value, and sums over the lists of a graph. A job is upload, download, pageable-upload,
// pageable-download, nodes, or KERNEL BLOCK SHARED_PERCENT SHARED_BYTES.

#include "protocol.cuh"

#include "kernels.cuh"

// The columns of a graph, as in shapes/graph.rs.
enum { POS, ENDS, WEIGHT, FIELDS = 5, GRAPH_COLUMNS = WEIGHT + FIELDS };

// One allocation for each node is timed on this many nodes, and the time scaled to all.
constexpr size_t TIMED_NODES = 25000;

struct Node {
    Word *pos;
    Word len;
    Word fields[FIELDS];
};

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
    void load(const Columns &columns) {
        for (auto &column : columns) starts.push_back(starts.back() + column.size());
        words = starts.back();
        host = allocate_pinned(words);
        downloaded = allocate_pinned(words);
        device = allocate<Word>(words);
        uploaded = allocate<Word>(words);
        for (size_t k = 0; k < columns.size(); k++) std::copy(columns[k].begin(), columns[k].end(), host + starts[k]);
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

    std::vector<Word> result() const { return download(total, n); }
};

int main() { return serve<Data>(); }
