#!/usr/bin/env bash
# run.sh TESTERS SHIM PRECISIONS SIZES: runs the reference testers in the folder TESTERS on Plait, through the
# library SHIM, for precisions such as "s z" and sizes such as "0 1 65".
#
# A tester exits with 0 whatever it finds, and takes a routine that the shim lacks from the system's BLAS. So every
# routine must both pass and have been called in the shim, as often as the tester says. With SHIM_METHODS=vendor,
# a vendor must have served some of gemm's calls too.
set -euo pipefail
testers=$1 shim=$(realpath "$2") precisions=$3 sizes=$4
skipped=77
[ -x "$testers/xblat3d" ] || { echo "the reference testers are not installed (Debian's libblas-test)"; exit $skipped; }
testers=$(realpath "$testers")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    cat ./*.out calls
    echo "$1"
    exit 1
}

# Runs a tester. The shim's counts go to the file "calls".
run() {
    rm -f ./*.out
    LD_PRELOAD=$shim "$testers/$1" > screen.out 2> calls || { status=$?; cat calls; exit $status; }
}

# The number of a routine's calls (column 3), or of those that a vendor served (column 4).
tally() {
    awk -v name="$1_" -v column="$2" '$1 == "shim" && $2 == name { n = $column } END { print n + 0 }' calls
}

check_level1() {
    run "xblat1$1" < /dev/null
    for routine in $2; do
        grep -A1 -w "${routine^^}" screen.out | grep -e "-- PASS --" > /dev/null || fail "$routine did not pass"
        [ "$(tally "$routine" 3)" -gt 0 ] || fail "$routine never reached Plait"
    done
    echo "passed: $2"
}

# The tester's own input with other sizes, no checks of BLAS's error handler, and only the routines wanted.
check_level() {
    local level=$1 precision=$2 routines=$3 routine calls
    awk -v sizes="$sizes" -v wanted=" ${routines^^} " '
        /TO TEST ERROR EXITS/ { $0 = "F" }
        /NUMBER OF VALUES OF N$/ { print split(sizes, unused); getline; $0 = sizes }
        /PUT F FOR NO TEST/ { $0 = substr($0, 1, 7) (index(wanted, " " $1 " ") ? "T" : "F") }
        { print }' "$testers/${precision}blat$level.in" > input
    run "xblat$level$precision" < input
    for routine in $routines; do
        calls=$(sed -n "s/^ ${routine^^} *PASSED THE COMPUTATIONAL TESTS ( *\([0-9]*\) CALLS).*/\1/p" ./*blat?.out)
        [ -n "$calls" ] || fail "$routine did not pass"
        [ "$(tally "$routine" 3)" = "$calls" ] || fail "not all $calls calls of $routine reached Plait"
        echo "passed: $routine, $calls calls, $(tally "$routine" 4) by a vendor"
    done
}

for p in $precisions; do
    level3="${p}gemm ${p}symm ${p}trmm ${p}trsm ${p}syrk ${p}syr2k"
    level1="${p}axpy ${p}copy ${p}swap ${p}scal i${p}amax"
    case $p in
    s | d) level1+=" ${p}dot ${p}nrm2 ${p}asum" ;;
    c) level1+=" cdotc cdotu scnrm2 scasum csscal" level3+=" chemm cherk cher2k" ;;
    z) level1+=" zdotc zdotu dznrm2 dzasum zdscal" level3+=" zhemm zherk zher2k" ;;
    esac
    check_level1 "$p" "$level1"
    check_level 2 "$p" "${p}gemv"
    check_level 3 "$p" "$level3"
    if [[ ${SHIM_METHODS:-} == vendor* && $(tally "${p}gemm" 4) == 0 ]]; then
        echo "no vendor's BLAS is installed"
        exit $skipped
    fi
done
