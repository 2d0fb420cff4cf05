// The `particles` example as a CUDA programmer would write it: positions of 16 bytes, and neighbour lists of a fixed
// capacity, interleaved so that a warp reads them side by side. The columns are the positions and the velocities,
// four words each, and the period of the cube. The job is steps COUNT, and its result each atom's three energies.

#include <cub/cub.cuh>

#include "protocol.cuh"

constexpr float CUTOFF = 2.5f, REACH = 2.8f, TIME_STEP = 0.005f;
constexpr int STEPS_PER_REBUILD = 20;
constexpr Word MAX_NEAR = 112;

#define ATOM_INDEX \
    Word i = blockIdx.x * blockDim.x + threadIdx.x; \
    if (i >= a.n) return

struct Atoms {
    Word n, grid;
    float period, inverse;
    float4 *pos, *vel, *force;
    // Neighbour k of atom i is at k * pitch + i.
    Word *near, *counts, pitch;
    // The first atom of each cell, and the one after its last.
    uint2 *cells;

    __device__ float3 apart(float4 p, Word j) const {
        float4 q = __ldg(&pos[j]);
        auto nearest = [&](float d) { return d - period * rintf(d * inverse); };
        return {nearest(p.x - q.x), nearest(p.y - q.y), nearest(p.z - q.z)};
    }

    __device__ Word cell(float x) const { return min(Word(x * inverse * grid), grid - 1); }
};

__device__ float square(float3 d) { return d.x * d.x + d.y * d.y + d.z * d.z; }

__device__ float4 moved(float4 p, float time, float4 rate) {
    return {p.x + time * rate.x, p.y + time * rate.y, p.z + time * rate.z, 0};
}

__global__ void drift(Atoms a) {
    ATOM_INDEX;
    a.vel[i] = moved(a.vel[i], TIME_STEP / 2, a.force[i]);
    a.pos[i] = moved(a.pos[i], TIME_STEP, a.vel[i]);
}

__global__ void kick(Atoms a, float time) {
    ATOM_INDEX;
    float4 p = a.pos[i], force = {};
    Word count = a.counts[i];
#pragma unroll 4
    for (Word k = 0; k < count; k++) {
        float3 d = a.apart(p, __ldcs(&a.near[k * a.pitch + i]));
        float inverse = 1 / square(d), sixth = inverse * inverse * inverse;
        float strength = square(d) < CUTOFF * CUTOFF ? inverse * sixth * (48 * sixth - 24) : 0;
        force = moved(force, strength, {d.x, d.y, d.z, 0});
    }
    a.force[i] = force;
    a.vel[i] = moved(a.vel[i], time, force);
}

__global__ void energies(Atoms a, float3 *out) {
    ATOM_INDEX;
    float3 sum = {square({a.vel[i].x, a.vel[i].y, a.vel[i].z}) / 2, 0, 0};
    for (Word k = 0; k < a.counts[i]; k++) {
        float r2 = square(a.apart(a.pos[i], a.near[k * a.pitch + i])), sixth = 1 / (r2 * r2 * r2);
        if (r2 < CUTOFF * CUTOFF) sum = {sum.x, sum.y + sixth * (2 * sixth - 2), sum.z + sixth * (24 * sixth - 12)};
    }
    out[i] = sum;
}

__global__ void locate(Atoms a, Word *keys, Word *indices) {
    ATOM_INDEX;
    auto wrapped = [&](float x) { return x - a.period * floorf(x * a.inverse); };
    float4 p = a.pos[i];
    a.pos[i] = p = {wrapped(p.x), wrapped(p.y), wrapped(p.z), 0};
    keys[i] = a.cell(p.x) + a.grid * (a.cell(p.y) + a.grid * a.cell(p.z));
    indices[i] = i;
}

__global__ void reorder(Atoms a, const Word *keys, const Word *indices, float4 *pos, float4 *vel) {
    ATOM_INDEX;
    pos[i] = a.pos[indices[i]];
    vel[i] = a.vel[indices[i]];
    if (i == 0 || keys[i - 1] != keys[i]) a.cells[keys[i]].x = i;
    if (i + 1 == a.n || keys[i + 1] != keys[i]) a.cells[keys[i]].y = i + 1;
}

// An atom with too many neighbours would lose some, which the check of the energies would show.
__global__ void find_near(Atoms a) {
    ATOM_INDEX;
    float4 p = a.pos[i];
    auto next_to = [&](float x, Word step) { return (a.cell(x) + a.grid - 1 + step) % a.grid; };
    Word count = 0;
    for (Word n = 0; n < 27; n++) {
        uint2 cell = a.cells[next_to(p.x, n % 3) + a.grid * (next_to(p.y, n / 3 % 3) + a.grid * next_to(p.z, n / 9))];
        for (Word j = cell.x; j < cell.y; j++)
            if (square(a.apart(p, j)) < REACH * REACH && j != i && count < MAX_NEAR) a.near[count++ * a.pitch + i] = j;
    }
    a.counts[i] = count;
}

class Data : public CheckedByHarness {
    Atoms a{};
    Columns start;
    float4 *spare_pos = nullptr, *spare_vel = nullptr;
    Word *keys = nullptr, *indices = nullptr, cells = 0;

    void rebuild() {
        locate<<<blocks(a.n), 256>>>(a, keys, indices);
        int bits = 1;
        while (cells >> bits) bits++;
        with_scratch([&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys + a.n, indices, indices + a.n, int(a.n), 0, bits);
        });
        TRY(cudaMemsetAsync(a.cells, 0, cells * sizeof(uint2)));
        reorder<<<blocks(a.n), 256>>>(a, keys + a.n, indices + a.n, spare_pos, spare_vel);
        std::swap(a.pos, spare_pos);
        std::swap(a.vel, spare_vel);
        find_near<<<blocks(a.n), 256>>>(a);
    }

public:
    void load(const Columns &columns) {
        start = columns;
        a.n = Word(columns[0].size() / 4);
        std::memcpy(&a.period, columns[2].data(), sizeof(float));
        a.inverse = 1 / a.period;
        a.grid = Word(a.period / REACH);
        a.pitch = blocks(a.n) * 256;
        cells = a.grid * a.grid * a.grid;
        for (float4 **vectors : {&a.pos, &a.vel, &a.force, &spare_pos, &spare_vel}) *vectors = allocate<float4>(a.n);
        a.near = allocate<Word>(size_t(MAX_NEAR) * a.pitch);
        a.counts = allocate<Word>(a.n);
        a.cells = allocate<uint2>(cells);
        keys = allocate<Word>(2 * a.n);
        indices = allocate<Word>(2 * a.n);
    }

    // Each run starts from the crystal, whose lists and forces are not timed.
    double run(const std::string &, std::istream &options, int times) {
        int steps = 0;
        options >> steps;
        double sum = 0;
        for (int round = 0; round < times; round++) {
            spoil();
            rebuild();
            kick<<<blocks(a.n), 256>>>(a, 0);
            int step = 0;
            sum += seconds(steps, [&] {
                drift<<<blocks(a.n), 256>>>(a);
                if (++step % STEPS_PER_REBUILD == 0) rebuild();
                kick<<<blocks(a.n), 256>>>(a, TIME_STEP / 2);
            });
        }
        return sum;
    }

    void spoil() {
        to_device(reinterpret_cast<Word *>(a.pos), start[0].data(), 4 * size_t(a.n));
        to_device(reinterpret_cast<Word *>(a.vel), start[1].data(), 4 * size_t(a.n));
    }

    std::vector<Word> result() const {
        energies<<<blocks(a.n), 256>>>(a, reinterpret_cast<float3 *>(spare_pos));
        return download(reinterpret_cast<Word *>(spare_pos), 3 * size_t(a.n));
    }
};

int main() { return serve<Data>(); }
