// Breadth-first search and PageRank on compressed sparse rows. The columns are the offsets and the targets of the
// outgoing edges, the same of the incoming ones, and the search's source and PageRank's iterations.
// A job is search-by-node, search-by-edge, or page-rank ALGORITHM.

#include <cusparse.h>

#include <cub/cub.cuh>

#include "protocol.cuh"

#define TRY_SPARSE(call) require((call) == CUSPARSE_STATUS_SUCCESS, #call)

constexpr Word UNREACHED = ~0u;
constexpr float DAMPING = 0.85f;

__device__ Word thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Search {
    const Word *offsets, *targets;
    Word *depths, *frontier, *next;
    // For each level, the nodes that it has.
    Word *counts;
    Word depth;

    // nvcc joins the additions of a warp into one.
    __device__ void visit(Word v) const {
        if (depths[v] == UNREACHED && atomicMin(&depths[v], depth) == UNREACHED)
            next[atomicAdd(&counts[depth], 1)] = v;
    }
};

// A warp for each node of the frontier.
__global__ void expand_nodes(Search s, Word count) {
    if (thread_index() / 32 >= count) return;
    Word node = s.frontier[thread_index() / 32], end = s.offsets[node + 1];
    for (Word k = s.offsets[node] + threadIdx.x % 32; k < end; k += 32) s.visit(s.targets[k]);
}

__global__ void load_degrees(Search s, Word count, Word *ends) {
    Word i = thread_index();
    if (i < count) ends[i] = s.offsets[s.frontier[i] + 1] - s.offsets[s.frontier[i]];
}

// A thread for each edge of the frontier, as `run_ragged` has.
__global__ void expand_edges(Search s, Word count, const Word *__restrict__ ends) {
    for (Word k = thread_index(), total = ends[count - 1]; k < total; k += gridDim.x * blockDim.x) {
        Word row = cub::UpperBound(ends, count, k);
        s.visit(s.targets[s.offsets[s.frontier[row] + 1] - (ends[row] - k)]);
    }
}

// Finishes the ranks of one iteration from the sums of their shares, and splits them for the next.
__global__ void damp_and_split(Word n, const Word *offsets, float *ranks, float *shares, float *stranded, bool is_first) {
    Word i = thread_index();
    float own = 0;
    if (i < n) {
        float rank = is_first ? 1.0f / n : (1 - DAMPING + DAMPING * stranded[-1]) / n + DAMPING * ranks[i];
        Word degree = offsets[i + 1] - offsets[i];
        ranks[i] = rank;
        shares[i] = rank / max(degree, 1u);
        if (degree == 0) own = rank;
    }
    float sum = cub::BlockReduce<float, 256>().Sum(own);
    if (threadIdx.x == 0 && sum != 0) atomicAdd(stranded, sum);
}

class Data : public CheckedByHarness {
    Word n = 0, edges = 0, source = 0, iterations = 0;
    Search search{};
    Word *ends = nullptr, *count = nullptr;
    // A search and PageRank keep their results in the same memory.
    float *ranks = nullptr, *shares = nullptr, *stranded = nullptr;
    Word *in_offsets = nullptr, *in_sources = nullptr;
    float *ones = nullptr;
    cusparseHandle_t sparse = nullptr;

    void breadth_first(bool by_edge) {
        Search s = search;
        TRY(cudaMemsetAsync(s.depths, 0xff, n * sizeof(Word)));
        TRY(cudaMemsetAsync(s.counts, 0, (n + 1) * sizeof(Word)));
        TRY(cudaMemsetAsync(s.depths + source, 0, sizeof(Word)));
        to_device(s.frontier, &source, 1);
        for (*count = 1; *count > 0; std::swap(s.frontier, s.next)) {
            s.depth++;
            if (by_edge) {
                load_degrees<<<blocks(*count), 256>>>(s, *count, ends);
                with_scratch([&](void *scratch, size_t &bytes) {
                    return cub::DeviceScan::InclusiveSum(scratch, bytes, ends, ends, int(*count));
                });
                expand_edges<<<2048, 256>>>(s, *count, ends);
            } else {
                expand_nodes<<<blocks(32 * size_t(*count)), 256>>>(s, *count);
            }
            to_host(count, s.counts + s.depth, 1);
        }
    }

    // The matrix is analysed before the clock starts.
    double page_rank(cusparseSpMVAlg_t algorithm, int times) {
        cusparseSpMatDescr_t matrix;
        cusparseDnVecDescr_t x, y;
        TRY_SPARSE(cusparseCreateCsr(&matrix, n, n, edges, in_offsets, in_sources, ones, CUSPARSE_INDEX_32I,
                                     CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
        TRY_SPARSE(cusparseCreateDnVec(&x, n, shares, CUDA_R_32F));
        TRY_SPARSE(cusparseCreateDnVec(&y, n, ranks, CUDA_R_32F));
        const float one = 1, zero = 0;
        auto product = [&](auto call, auto last) {
            TRY_SPARSE(call(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F, algorithm, last));
        };
        size_t bytes = 0;
        product(cusparseSpMV_bufferSize, &bytes);
        char *buffer = allocate<char>(bytes);
        product(cusparseSpMV_preprocess, buffer);
        double time = seconds(times, [&] {
            TRY(cudaMemsetAsync(stranded, 0, (iterations + 1) * sizeof(float)));
            for (Word k = 0; k <= iterations; k++) {
                if (k > 0) product(cusparseSpMV, buffer);
                damp_and_split<<<blocks(n), 256>>>(n, search.offsets, ranks, shares, stranded + k, k == 0);
            }
        });
        TRY(cudaFree(buffer));
        TRY_SPARSE(cusparseDestroySpMat(matrix));
        TRY_SPARSE(cusparseDestroyDnVec(x));
        TRY_SPARSE(cusparseDestroyDnVec(y));
        return time;
    }

public:
    void load(const Columns &columns) {
        n = Word(columns[0].size() - 1);
        edges = Word(columns[1].size());
        source = columns[4][0];
        iterations = columns[4][1];
        search = {upload(columns[0]), upload(columns[1]), allocate<Word>(n), allocate<Word>(n),
                  allocate<Word>(n),  allocate<Word>(n + 1), 0};
        ends = allocate<Word>(n);
        count = allocate_pinned(1);
        ranks = reinterpret_cast<float *>(search.depths);
        shares = allocate<float>(n);
        stranded = allocate<float>(iterations + 1);
        in_offsets = upload(columns[2]);
        in_sources = upload(columns[3]);
        ones = upload(std::vector<float>(edges, 1));
        TRY_SPARSE(cusparseCreate(&sparse));
    }

    double run(const std::string &job, std::istream &options, int times) {
        if (job != "page-rank") return seconds(times, [&] { breadth_first(job == "search-by-edge"); });
        int algorithm = 0;
        options >> algorithm;
        return page_rank(algorithm == 1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2, times);
    }

    void spoil() { TRY(cudaMemset(search.depths, 0x5e, n * sizeof(Word))); }

    std::vector<Word> result() const { return download(search.depths, n); }
};

int main() { return serve<Data>(); }
