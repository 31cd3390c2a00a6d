"""Instruments copies of 100 stripped Debian programs and libraries, and checks that they behave as before.

Usage: python benchmarks/rewrite/corpus.py [calls|blocks|edges] [NAME...]. Each does real work in a scratch folder,
once as it is and once instrumented, with its original code filled with `int3`. Output and exit status must be the
same, the profile must show that code ran, and the size must be within the limit. Exits 1 if a binary misbehaves,
or if fewer than 95 of the 100 pass.
"""

# ruff: noqa: E501 (a command reads best on one line)
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HERE, copy, installed, text

from larva.rewrite.binary import Binary
from larva.rewrite.instrument import instrument
from larva.rewrite.profile import MODES, read_profile
from larva.source import LarvaError

PYTHON = "python3.11 -I -c"
# A binary, and a shell command that reaches it through PATH or LD_LIBRARY_PATH.
CASES = {
    "awk": "awk '{ for (i = 2; i <= NF; i++) n[$i]++ } END { print n[$2], length(n) }' words",
    "mawk": "mawk '{ s += $1; gsub(/e+/, \"E\") } NR % 500 == 0 { print s, $0 }' words",
    "sed": r"sed -E 's/([a-z]+) ([a-z]+)/\2-\1/g; /^1/d' words",
    "grep": "grep -Ec '(t|in)[a-m]+s' words && grep -Pn '(?<=e)t{1,3}' words",
    "sort": "sort --parallel=2 -k2,3 -k1n words",
    "uniq": "cut -c1-2 words | sort | uniq -c",
    "cut": "cut -d' ' -f2,5- words",
    "tr": "tr -s a-m A-M < words",
    "wc": "wc -lwL words",
    "tac": "tac words",
    "nl": "nl -ba -nrz words",
    "fmt": "fmt -w 50 words",
    "pr": "pr -3 -t words",
    "ptx": "head -200 words | ptx",
    "od": "head -c 9000 words | od -tx2 -tf8 -c",
    "join": "join <(sort words) <(sort other)",
    "comm": "comm <(sort words) <(sort other)",
    "shuf": "shuf --random-source=words other",
    "tsort": "head -300 words | cut -d' ' -f1,2 | tsort",
    "factor": "factor 600851475143 18446744073709551617 $(seq 100000 100400)",
    "numfmt": "cut -d' ' -f1 words | numfmt --to=iec",
    "seq": "seq -f %.3f 1 0.37 400",
    "expr": "expr 123456789012345678901 \\* 98765 + length abc; expr abcdef : 'a\\(.*\\)f'",
    "date": "date -u -d '2001-02-03 04:05 40 weeks' '+%A %F %T %V'",
    "ls": "ls -lRS --time-style=+ tree",
    "du": "du -ab tree | sort",
    "cp": "cp -a tree copied && diff -r tree copied && echo same",
    "dd": "dd if=words conv=ucase,swab bs=777 status=none",
    "split": "split -n l/7 words part && cksum part*",
    "base64": "base64 words | base64 -d",
    "sha256sum": "sha256sum words other",
    "b2sum": "b2sum words other",
    "cksum": "cksum words other",
    "find": "find tree -type f -size +0 -regex '.*[0-4]' -exec wc -c {} + | sort",
    "xargs": "head -100 words | xargs -n 50 -P 2 echo | sort",
    "diff": "diff -u --label a --label b words edited",
    "patch": "diff -u words edited | patch -s -o - words",
    "tar": "tar --sort=name --mtime=@0 -czf - tree | tar -tvzf -",
    "gzip": "gzip -9nc words | tee packed | gzip -d; cksum packed",
    "pigz": "pigz -n -p 3 -b 32 -c words | tee packed | pigz -d; cksum packed",
    "bzip2": "bzip2 -c words | tee packed | bzip2 -d; cksum packed",
    "xz": "xz -T2 --block-size=50000 -c words | xz -d",
    "zstd": "zstd -q -T2 -15 -c words | tee packed | zstd -d; cksum packed",
    "lz4": "lz4 -q -9 -c words | tee packed | lz4 -dc; cksum packed",
    "zip": "zip -qr a.zip tree words && unzip -p a.zip words",
    "unzip": "zip -qr a.zip tree words && unzip -tq a.zip && unzip -p a.zip words",
    "bash": 'bash -c \'f() { (( $1 < 2 )) && echo $1 || echo $(( $(f $(($1-1))) + $(f $(($1-2))) )); }; f 8\'',
    "dash": "dash -c 'i=0; while read a b; do i=$((i + a)); case $b in e*) echo $i;; esac; done < words | tail -5'",
    "perl": r"""perl -ne '$n{$_}++ for /\w+/g; END { eval { die "x" }; print $@, map "$_ $n{$_}\n", sort keys %n }' words""",
    "python3.11": PYTHON + """ 'import json, re, concurrent.futures as f
print(json.dumps(list(f.ThreadPoolExecutor(4).map(lambda s: re.findall("e.t", s), open("words")))))'""",
    "lua5.4": f"lua5.4 '{HERE / 'workload.lua'}'",
    "bc": "echo 'scale=300; 4*a(1); 2^999' | bc -l",
    "sqlite3": "sqlite3 :memory: 'create table t(a)' '.import words t' 'select substr(a,1,2) k, count(*) from t group by k'",
    "ed": "printf ',s/e/E/g\\n2,40m$\\n,p\\nQ\\n' | ed -s words",
    "vim.basic": r"vim.basic -u NONE -i NONE -nes -c '%s/\v(\w+) (\w+)/\2 \1/' -c sort -c %p -c 'q!' words",
    "make": "printf 'all: a b\\n%%:\\n\\t@echo $(patsubst %%,[%%],$@ $^)\\n' > rules; make -rf rules",
    "ninja": "printf 'rule c\\n command = cp $in $out\\nbuild a: c words\\nbuild b: c a\\n' > build.ninja; ninja; cksum b",
    "cmake": "printf 'foreach(i RANGE 200)\\nstring(SHA1 h \"${h}${i}\")\\nendforeach()\\nmessage(${h})' > s; cmake -P s",
    "git": "git init -q r && cp -r words tree r && cd r && git add . && git write-tree && git grep -c ee",
    "as": "gcc -O2 -S sample.c && as sample.s -o a.o && cksum a.o",
    "ld.bfd": "gcc -c sample.c && ld.bfd -shared -e 0 sample.o -o a.so && cksum a.so",
    "ld.gold": "gcc -c sample.c && ld.gold -shared sample.o -o a.so && cksum a.so",
    "objdump": "objdump -dr /usr/bin/true",
    "readelf": "readelf -aW --debug-dump=frames /usr/bin/true",
    "nm": "nm -DC /usr/lib/x86_64-linux-gnu/libstdc++.so.6",
    "gdb": "gdb -nx -batch -ex 'print 6*7' -ex 'print nothing' -ex 'x/20i 0x2400' /usr/bin/true",
    "troff": "troff -Tascii words",
    "tbl": r"printf '.TS\nbox;\nl n.\na\t1.5\nb\t22\n.TE\n' | tbl",
    "ctags": "ctags -f - --fields=+nS sample.c",
    "iconv": "iconv -f latin1 -t utf-16 words",
    "hexdump": "hexdump -C other",
    "column": "head -300 words | column -t",
    "xxd": "xxd other | xxd -r",
    "openssl": "openssl enc -aes-128-ctr -K 00112233445566778899aabbccddeeff -iv $(printf %032d 0) -in words",
    "gpg": "gpg --homedir . --no-autostart -q --print-md SHA512 words; gpg --homedir . -q --enarmor < other",
    "dpkg-deb": "mkdir -p p/DEBIAN; cp words p; printf 'Package: p\\nVersion: 1\\nArchitecture: all\\nMaintainer: m\\n"
    "Description: d\\n' > p/DEBIAN/control; dpkg-deb -b p p.deb && dpkg-deb --fsys-tarfile p.deb | tar -xO ./words",
    "infocmp": "infocmp -d xterm vt100",
    "msgfmt": "printf 'msgid \"a\"\\nmsgstr \"b\"\\n' | msgfmt -o - -",
    "hyperfine": "hyperfine -N -r 3 --style none --export-json r.json true 2> /dev/null; grep -c exit_codes r.json",
    "libc.so.6": "sort --parallel=2 words | bash -c 'printf \"%s %5.2f\\n\" $(head -1 | wc -c) 2.5; cat' | sed s/e/E/ | wc -w",
    "libm.so.6": "mawk '{ s += sin($1) * log($1 + 1) + exp(1 / NR) + $1 ^ 0.3 } END { printf \"%.17g\", s }' words",
    "libstdc++.so.6": "gdb -nx -batch -ex 'print nothing' -ex 'print 1/0' -ex 'print 6*7'",
    "libgcc_s.so.1": "gdb -nx -batch -ex 'print nothing' -ex 'print 1/0' -ex 'print 6*7'",
    "libz.so.1": "pigz -n -p 3 -b 32 -c words | tee packed | pigz -d; cksum packed",
    "liblzma.so.5": "xz -T2 --block-size=50000 -c words | xz -d",
    "libbz2.so.1.0": "bzip2 -c words | tee packed | bzip2 -d; cksum packed",
    "libpcre2-8.so.0": r"grep -Pc '(\w)\1.*(?<=e)t\b' words",
    "libsqlite3.so.0": "sqlite3 :memory: 'with r(n) as (select 1 union select n+1 from r limit 5000) select sum(n*n) from r'",
    "libcrypto.so.3": "openssl dgst -sha256 words; openssl dgst -sha3-512 words; openssl prime 2305843009213693951;"
    "openssl enc -chacha20 -K $(printf %064d 1) -iv $(printf %032d 0) -in words",
    "libgcrypt.so.20": "gpg --homedir . --no-autostart -q --print-mds words",
    "libgmp.so.10": "factor 340282366920938463463374607431768211455999; expr 99999999999999999999999 \\* 77777777777777777777",
    "libmpfr.so.6": "gawk -M -v PREC=900 'BEGIN { printf \"%.250f\", atan2(1, 1) * 4 + exp(1) }'",
    "libjq.so.1": "jq -Rsc 'split(\"\\n\") | map(split(\" \")[1]) | group_by(.) | map([.[0], length])' words",
    "libonig.so.5": "jq -R 'gsub(\"(?<v>[aeiou]+)\"; \"<\\(.v)>\")' other",
    "libmagic.so.1": "file words sample.c /usr/bin/true",
    "libtcl8.6.so": "echo 'proc f n {expr {$n < 2 ? $n : [f [incr n -1]] + [f [incr n -1]]}}; puts [f 18]' | tclsh8.6",
    "libtinfo.so.6": "infocmp -d xterm vt100",
    "libexpat.so.1": PYTHON + " 'import xml.dom.minidom as d; print(d.parseString(\"<a b=\\\"c\\\">&lt;<d/></a>\").toxml())'",
    "libffi.so.8": PYTHON + " 'import ctypes as c; print(c.CFUNCTYPE(c.c_double, c.c_int)(lambda n: n / 4)(c.CDLL(None).abs(-7)))'",
    "libicuuc.so.72": "uconv -f utf-8 -t utf-16be -x any-upper other",
}  # fmt: skip
EXIT_WITH_ONE = ("diff",)


def make_inputs(folder):
    words = text(4000)
    (folder / "tree" / "inner").mkdir(parents=True)
    (folder / "words").write_text(words)
    (folder / "other").write_text(text(500, seed=2))
    (folder / "edited").write_text(words.replace("7 e", "7 changed e"))
    (folder / "sample.c").write_text("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\nlong table[9] = {1};\n")
    for number in range(20):
        (folder / "tree" / ("inner" if number % 2 else "") / f"file{number}").write_text(words[: number * 321])


def run(command, scratch):
    """Always in the same folders, since programs print their names."""
    work = scratch / "work"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(scratch / "inputs", work)
    environment = {
        "PATH": f"{scratch / 'bin'}:/usr/bin",
        "LD_LIBRARY_PATH": str(scratch / "bin"),
        "LARVA_PROFILE": str(scratch / "counts.lprof"),
        "HOME": str(work),
    }
    shell = ["/usr/bin/bash", "-c", command]
    done = subprocess.run(shell, cwd=work, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


def check(name, mode, scratch):
    """Gives `ok`, `refused`, `missing` or `WRONG`, and the details."""
    source = installed(name)
    if source is None:
        return "missing", "not installed"
    shutil.rmtree(scratch / "bin", ignore_errors=True)
    (scratch / "counts.lprof").unlink(missing_ok=True)
    target = copy(source, scratch / "bin")
    expected = run(CASES[name], scratch)
    if Binary(name, target.read_bytes()).symbols:
        return "WRONG", "the original is not stripped"
    if expected[0] != (1 if name in EXIT_WITH_ONE else 0) or not (expected[1] or expected[2]):
        return "WRONG", f"the original does not do the work: {expected}"
    original = target.rename(scratch / "original")
    try:
        summary = instrument(str(original), str(target), mode, trap_old_code=True)
    except LarvaError as error:
        return "refused", error.message
    actual = run(CASES[name], scratch)
    if actual != expected:
        return "WRONG", f"exit {actual[0]} for {expected[0]}, {actual[2][-200:]}"
    if not (scratch / "counts.lprof").exists():
        return "WRONG", "no profile"
    profile = read_profile(str(scratch / "counts.lprof"))
    calls = sum(function.calls for function in profile.functions)
    before, after = original.stat().st_size, target.stat().st_size
    details = f"{summary.sharing:16}{after / before:5.2f} x size {calls:12,} calls"
    details += f"{len(summary.uncounted):5} of {summary.functions + len(summary.uncounted):,} functions uncounted"
    return "ok" if calls and profile.is_exact and after <= 3 * before + 65536 else "WRONG", details


def main():
    arguments = sys.argv[1:]
    mode = arguments.pop(0) if arguments and arguments[0] in MODES else "blocks"
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        make_inputs(scratch / "inputs")
        (scratch / "share").symlink_to("/usr/share")  # some programs look for their files beside their own folder
        for name in arguments or CASES:
            outcome, details = check(name, mode, scratch)
            outcomes.append(outcome)
            print(f"{outcome:8}{name:18}{details}", flush=True)
    print(", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("ok", "refused", "missing", "WRONG")))
    return int("WRONG" in outcomes or outcomes.count("ok") < 0.95 * len(outcomes))


if __name__ == "__main__":
    sys.exit(main())
