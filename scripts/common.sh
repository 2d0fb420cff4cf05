# shellcheck shell=bash
# Set-up that the scripts share. Source it; it leaves the working directory alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/usm
conda=$(type -P micromamba conda | head -n 1 || true)
# With RUST_BACKTRACE set, a debug build of wgpu records a backtrace at every call, which makes tests of
# deep values much slower. Panics still print theirs.
export RUST_LIB_BACKTRACE=${RUST_LIB_BACKTRACE:-0}

say() { echo "usm: $*" >&2; }
die() { say "$@"; exit 1; }

command -v cargo >/dev/null || die "cargo is not on PATH. Install Rust: https://rustup.rs"

# conda_install FOLDER PACKAGE...: installs from conda-forge, once.
conda_install() {
    local folder=$1
    shift
    [[ -e $folder/.complete ]] && return
    [[ $conda ]] || die "installing $* needs micromamba or conda"
    say "installing $* from conda-forge into $folder"
    rm -rf "$folder"
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
    touch "$folder/.complete"
}

# apt_install PACKAGE...
apt_install() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    command -v apt-get >/dev/null || die "install these packages, or your system's equivalents: $*"
    say "installing $* with apt-get"
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" >&2
}

# Rust links through a C compiler, and one example is partly C.
ensure_c_compiler() {
    [[ $OSTYPE != linux* ]] || command -v "${CC:-cc}" >/dev/null || apt_install gcc libc6-dev
}

# expose_libraries FOLDER NAME...: lets programs load these of a conda folder's libraries. They get a
# folder to themselves, since conda's other libraries must not shadow the compiler's.
expose_libraries() {
    local folder=$1 name
    shift
    mkdir -p "$folder/loader"
    for name; do ln -sf "../lib/$name" "$folder/loader/"; done
    export LD_LIBRARY_PATH=$folder/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Installs lavapipe, and makes it the one Vulkan driver of this shell's children.
use_lavapipe() {
    local prefix=/usr manifests
    if [[ $conda ]]; then
        prefix=$cache/lavapipe
        conda_install "$prefix" mesa-lavapipe libvulkan-loader
        expose_libraries "$prefix" libvulkan.so.1
    else
        compgen -G "$prefix/share/vulkan/icd.d/lvp_icd*.json" >/dev/null ||
            apt_install mesa-vulkan-drivers libvulkan1
    fi
    manifests=("$prefix"/share/vulkan/icd.d/lvp_icd*.json)
    VK_DRIVER_FILES=$(IFS=: && echo "${manifests[*]}")
    export VK_DRIVER_FILES
    unset VK_LOADER_DRIVERS_DISABLE VK_LOADER_DRIVERS_SELECT
}

# Whether this output of the `adapter` example describes OpenGL on the CPU.
is_software_opengl() {
    [[ $1 == *"backend: Gl,"* && $1 == *"device_type: Cpu,"* ]]
}

# ensure_adapter [CARGO_ARGUMENT...]: makes `Gpu::new()` succeed in this shell's children. Software
# OpenGL, which cuts long loops short, counts as no adapter unless WGPU_BACKEND asks for OpenGL alone.
# The arguments select a build of the `adapter` example that shares its artifacts with what follows.
ensure_adapter() {
    (($#)) || set -- --example adapter
    local probe=(--manifest-path "$root/Cargo.toml" "$@") status=0 found
    ensure_c_compiler
    cargo build "${probe[@]}"
    found=$(cargo run --quiet "${probe[@]}" 2>/dev/null) || status=$?
    if is_software_opengl "$found" && [[ ! ${WGPU_BACKEND:-} =~ ^(gl|gles|opengl)$ ]]; then
        status=2
    fi
    ((status == 0)) && return

    # 2 is the probe's "no adapter". Another driver would only hide any other failure.
    if ((status == 2)) && [[ $OSTYPE == linux* ]]; then
        say "no usable GPU adapter; using lavapipe, a Vulkan driver that runs on the CPU"
        use_lavapipe
    fi
    cargo run --quiet "${probe[@]}" >/dev/null || die "cannot go on without a working adapter"
}

# scratch NAME: empties a folder of that name in the target folder, for outside crates, and sets `work`
# to it. Such crates share the workspace's target folder, so cargo reuses what it has built.
scratch() {
    mkdir -p "${CARGO_TARGET_DIR:=$root/target}"
    CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
    export CARGO_TARGET_DIR
    work=$CARGO_TARGET_DIR/$1
    rm -rf "$work"
    mkdir "$work"
}

# run_examples FOLDER: runs the examples of the package there that check their own results.
run_examples() {
    local example
    for example in quickstart c_graph graph forest; do
        cargo run --manifest-path "$1/Cargo.toml" --example "$example"
    done
}

# Prints the arguments with which a test binary leaves out the tests of tests/slow.txt, unless USM_LONG is set.
skip_slow() {
    [[ ${USM_LONG:-} ]] || sed -n 's/^[a-z]*::/--skip=/p' "$root/tests/slow.txt"
}

ensure_python() {
    command -v python3 >/dev/null || apt_install python3
}

wasm_target=wasm32-unknown-unknown

# Finds a Rust for `wasm_cargo`: the installed one, or conda-forge's if that lacks the target.
use_wasm() {
    local minimum
    ensure_c_compiler
    wasm_path=$PATH
    [[ -d $(rustc --print target-libdir --target $wasm_target) ]] && return
    [[ $conda ]] || { rustup target add $wasm_target >&2 && return; } ||
        die "install Rust's $wasm_target target, or micromamba or conda"
    minimum=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
    conda_install "$cache/rust-wasm-$minimum" "rust>=$minimum" rust-std-$wasm_target
    wasm_path=$cache/rust-wasm-$minimum/bin:$PATH
}

# wasm_cargo ARGUMENT...: cargo for a browser. It has a target folder of its own within that of `scratch`, since
# another compiler would evict the main build's artifacts.
wasm_cargo() {
    PATH=$wasm_path CARGO_BUILD_TARGET=$wasm_target CARGO_TARGET_DIR=$CARGO_TARGET_DIR/wasm cargo "$@"
}

# bindgen MODULE FOLDER NAME: writes the module and the JavaScript that loads it.
bindgen() {
    cargo run --quiet --locked --manifest-path "$root/tools/bindgen/Cargo.toml" \
        --target-dir "$CARGO_TARGET_DIR/bindgen" -- "$@"
}

# build_page FOLDER PROFILE [CARGO_ARGUMENT...]: builds examples/web into the folder.
build_page() {
    wasm_cargo build --locked --package usm-web --profile "$2" "${@:3}"
    bindgen "$CARGO_TARGET_DIR/wasm/$wasm_target/${2/dev/debug}/usm_web.wasm" "$1" usm_web
    cp "$root"/examples/web/{index.html,main.js} "$1"
}

# Installs Open MPI, and the libclang with which the `mpi` crate reads its header.
ensure_mpi() {
    command -v mpirun >/dev/null && command -v mpicc >/dev/null || apt_install openmpi-bin libopenmpi-dev
    [[ $OSTYPE != linux* || ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib*/llvm*/lib*/libclang.so' >/dev/null ||
        compgen -G '/usr/lib*/libclang.so' >/dev/null || apt_install libclang-dev
    # Open MPI binds a rank to one core, refuses more ranks than cores, and refuses root, as in a container.
    export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    ((EUID)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}
