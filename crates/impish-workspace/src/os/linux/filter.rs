//! Writes seccomp filters that halt chosen system calls for a listener.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long,
};

type Instruction = [u8; 8];

const HALT: u32 = 0x7fc0_0000;

/// When a call is intercepted. Each number is an argument's index.
#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    HasBits(usize, u32),
    LacksBits(usize, u32),
    /// A pointer that isn't null.
    IsGiven(usize),
    IsPositive(usize),
    /// A `futex` call that waits, and has a time limit.
    IsTimedWait,
}

/// The filter's instructions. Of several rules for one call, the first holds.
pub(super) fn compile(rules: &[(c_long, When)]) -> Vec<u8> {
    let mut filter = vec![load(0)];
    for &(call, when) in rules {
        let mut test = condition(when);
        test.extend([finish(HALT), finish(libc::SECCOMP_RET_ALLOW)]);
        filter.push(jump(BPF_JEQ, call as u32, 0, test.len() as u8));
        filter.extend(test);
    }
    filter.push(finish(libc::SECCOMP_RET_ALLOW));
    filter.concat()
}

/// Goes on to the next instruction if it holds, and skips that one if not.
fn condition(when: When) -> Vec<Instruction> {
    let low = |index: usize| load(16 + 8 * index as u32);
    let is_given = |index: usize| {
        let high = load(20 + 8 * index as u32);
        vec![low(index), jump(BPF_JEQ, 0, 0, 2), high, jump(BPF_JEQ, 0, 1, 0)]
    };
    match when {
        When::Always => Vec::new(),
        When::HasBits(index, bits) => vec![low(index), jump(BPF_JSET, bits, 0, 1)],
        When::LacksBits(index, bits) => vec![low(index), jump(BPF_JSET, bits, 1, 0)],
        When::IsGiven(index) => is_given(index),
        When::IsPositive(index) => {
            vec![low(index), jump(BPF_JEQ, 0, 2, 0), jump(BPF_JSET, 1 << 31, 1, 0)]
        }
        When::IsTimedWait => {
            let has_a_limit = is_given(3);
            let waits = [
                low(1),
                instruction(BPF_ALU | BPF_AND | BPF_K, 0, 0, 0x7f),
                jump(BPF_JEQ, libc::FUTEX_WAIT as u32, 1, 0),
                jump(BPF_JEQ, libc::FUTEX_WAIT_BITSET as u32, 0, has_a_limit.len() as u8 + 1),
            ];
            [&waits[..], &has_a_limit].concat()
        }
    }
}

fn load(offset: u32) -> Instruction {
    instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, offset)
}

fn jump(test: u32, operand: u32, skip_if_true: u8, skip_if_false: u8) -> Instruction {
    instruction(BPF_JMP | test | BPF_K, skip_if_true, skip_if_false, operand)
}

fn finish(action: u32) -> Instruction {
    instruction(BPF_RET | BPF_K, 0, 0, action)
}

fn instruction(code: u32, skip_if_true: u8, skip_if_false: u8, operand: u32) -> Instruction {
    let ([a, b], [c, d, e, f]) = ((code as u16).to_ne_bytes(), operand.to_ne_bytes());
    [a, b, skip_if_true, skip_if_false, c, d, e, f]
}
