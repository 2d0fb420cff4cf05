// CUDA kernels on compressed sparse rows, one thread for each node.

#include <map>
#include <string>

#define PARAMETERS(qualifier) \
    Word n, const Word *qualifier offsets, const Word *qualifier pos, \
        const Word *qualifier weight, Word *qualifier total

#define NODE_INDEX \
    Word i = blockIdx.x * blockDim.x + threadIdx.x; \
    if (i >= n) return

// A kernel that adds up `term` for each position k of a node's list.
#define SUM_KERNEL(name, qualifier, pragma, term) \
    __global__ void name(PARAMETERS(qualifier)) { \
        NODE_INDEX; \
        Word sum = 0, end = offsets[i + 1]; \
        pragma for (Word k = offsets[i]; k < end; k++) sum += term; \
        total[i] = sum; \
    }

SUM_KERNEL(list_sum, __restrict__, , pos[k])
SUM_KERNEL(neighbour_sum, __restrict__, , weight[pos[k]])

__global__ void one_field(PARAMETERS(__restrict__)) {
    NODE_INDEX;
    total[i] = weight[i] + 1;
}

// The rest are for diagnosis: each differs from the neighbour sum in one way.

// What a robust buffer access does: out of bounds, it gives zero.
__device__ Word robust(const Word *words, Word len, Word index) { return index < len ? words[index] : 0; }

SUM_KERNEL(rolled, __restrict__, _Pragma("unroll 1"), weight[pos[k]])
SUM_KERNEL(aliased, , , weight[pos[k]])
SUM_KERNEL(aliased_rolled, , _Pragma("unroll 1"), weight[pos[k]])
SUM_KERNEL(read_only_loads, , , __ldg(&weight[__ldg(&pos[k])]))
SUM_KERNEL(weights_past_l1, __restrict__, , __ldcg(&weight[pos[k]]))
SUM_KERNEL(lists_past_l1, __restrict__, , weight[__ldcg(&pos[k])])
SUM_KERNEL(both_past_l1, __restrict__, , __ldcg(&weight[__ldcg(&pos[k])]))
SUM_KERNEL(streamed_lists, __restrict__, , weight[__ldcs(&pos[k])])
SUM_KERNEL(checked, __restrict__, , robust(weight, n, robust(pos, offsets[n], k)))
SUM_KERNEL(table_1mib, __restrict__, , weight[pos[k] & 0x3ffff])
SUM_KERNEL(table_4kib, __restrict__, , weight[pos[k] & 0x3ff])

template <int BATCH>
__global__ void batched(PARAMETERS(__restrict__)) {
    NODE_INDEX;
    Word sum = 0, end = offsets[i + 1];
    for (Word k = offsets[i]; k < end; k += BATCH) {
        Word index[BATCH];
#pragma unroll
        for (int j = 0; j < BATCH; j++) index[j] = k + j < end ? pos[k + j] : 0;
#pragma unroll
        for (int j = 0; j < BATCH; j++) sum += k + j < end ? weight[index[j]] : 0;
    }
    total[i] = sum;
}

// The same random reads, with the lists read side by side.
__global__ void gather(PARAMETERS(__restrict__)) {
    NODE_INDEX;
    Word sum = 0, end = offsets[n];
    for (Word k = i; k < end; k += n) sum += weight[pos[k]];
    total[i] = sum;
}

using Kernel = void (*)(PARAMETERS());

#define NAMED(kernel) {#kernel, kernel}

static const std::map<std::string, Kernel> KERNELS = {
    NAMED(list_sum),        NAMED(neighbour_sum),  NAMED(one_field),       NAMED(rolled),
    NAMED(aliased),         NAMED(aliased_rolled), NAMED(read_only_loads), NAMED(weights_past_l1),
    NAMED(lists_past_l1),   NAMED(both_past_l1),   NAMED(streamed_lists),  NAMED(checked),
    NAMED(table_1mib),      NAMED(table_4kib),     NAMED(batched<8>),      NAMED(batched<32>),
    NAMED(gather),
};
