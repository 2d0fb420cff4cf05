//! Decides whether a thread can make all its bounds checks beforehand, in a *pre-pass*.
//!
//! A stencil repeats a few distinct checks a hundred times, and a driver cannot merge them, since each
//! would report a different site. The pre-pass runs the kernel without its stores and asks only whether
//! all checks hold, which a driver reduces to those few. If they do, the thread then runs with none.
//!
//! A thread whose pre-pass fails is deferred to a second dispatch, the *fallback*, which runs it with
//! its checks. In the same entry point, that code would cost every thread registers, and so time.
//!
//! This is sound only if both passes follow the same paths. So no number that the run may change, which
//! is called *tainted*, may decide a branch or an index. With `out` written and `old` only read:
//!
//! ```text
//! out[i] = out[i] + old[old[i]];       sound: the tainted number is only stored
//! out[out[i]] = 1;                     not sound: it is an index
//! if out[i] > 0 { out[9] = 1; }        not sound: it is a condition
//! ```
//!
//! The test is a taint analysis of naga's tree. It refuses whatever it does not know to be harmless,
//! such as loops and module-scope variables.

use naga::{Block, Expression, Function, Handle, Module, Statement};
use rustc_hash::FxHashMap;

use super::naga_tree::{operands, root};

/// The entry point that runs the deferred threads.
pub(crate) const FALLBACK: &str = "usm_fallback";
/// A workgroup of the fallback stands for this many along each of two axes, since it seldom has work.
pub(crate) const FOLD: u32 = 8;
/// With fewer workgroups, the fallback's dispatch costs more than the pre-pass saves.
pub(crate) const MIN_WORKGROUPS: u64 = 1024;

/// A kernel with more distinct calls than this is not worth compiling several copies of.
const MAX_CALLS: usize = 256;

/// What the analysis needs to know of an operation's function, whose body it does not read.
#[derive(Clone, Copy, Default)]
pub(super) struct OperationRole {
    /// The position of the parameter that it only stores. That one alone may be tainted.
    pub stored_parameter: Option<usize>,
    /// Whether it loads a number that the run may change.
    pub is_result_tainted: bool,
}

pub(super) type OperationRoles = FxHashMap<Handle<Function>, OperationRole>;

/// Whether a pre-pass is sound for the kernel that each thread runs by calling `root`.
pub(super) fn is_sound(module: &Module, root: Handle<Function>, roles: &OperationRoles) -> bool {
    let mut analysis = TaintAnalysis { module, roles, results: FxHashMap::default() };
    let arguments = vec![false; module.functions[root].arguments.len()];
    analysis.call(TaintedCall { function: root, arguments }).is_some()
}

/// A call of a function, with whether each argument is tainted.
#[derive(PartialEq, Eq, Hash)]
struct TaintedCall {
    function: Handle<Function>,
    arguments: Vec<bool>,
}

/// Follows tainted values through a module. Its methods give `None` if a pre-pass may be unsound.
struct TaintAnalysis<'a> {
    module: &'a Module,
    roles: &'a OperationRoles,
    /// Whether the result is tainted, for each call that has been followed.
    results: FxHashMap<TaintedCall, bool>,
}

impl TaintAnalysis<'_> {
    /// Whether the call's result is tainted.
    fn call(&mut self, call: TaintedCall) -> Option<bool> {
        if let Some(role) = self.roles.get(&call.function) {
            let is_harmless = |(position, &is_tainted): (usize, &bool)| {
                !is_tainted || role.stored_parameter == Some(position)
            };
            let are_harmless = call.arguments.iter().enumerate().all(is_harmless);
            return are_harmless.then_some(role.is_result_tainted);
        }
        if let Some(&is_tainted) = self.results.get(&call) {
            return Some(is_tainted);
        }
        let function = &self.module.functions[call.function];
        let mut taint = FunctionTaint::new(function, &call.arguments)?;
        self.block(&function.body, &mut taint)?;
        self.results.insert(call, taint.is_result_tainted);
        (self.results.len() <= MAX_CALLS).then_some(taint.is_result_tainted)
    }

    /// One pass in order is enough, because there are no loops and a variable never loses its taint.
    fn block(&mut self, block: &Block, taint: &mut FunctionTaint<'_>) -> Option<()> {
        for statement in block {
            match statement {
                Statement::Emit(range) => {
                    for expression in range.clone() {
                        taint.evaluate(expression)?;
                    }
                }
                Statement::Block(block) => self.block(block, taint)?,
                Statement::If { condition, accept, reject } if !taint.any([*condition]) => {
                    self.block(accept, taint)?;
                    self.block(reject, taint)?;
                }
                Statement::Switch { selector, cases } if !taint.any([*selector]) => {
                    for case in cases {
                        self.block(&case.body, taint)?;
                    }
                }
                Statement::Break => {}
                Statement::Return { value } => taint.is_result_tainted |= taint.any(*value),
                Statement::Store { pointer, value } => {
                    let variable = taint.variable(*pointer)?;
                    taint.is_tainted[variable.index()] |= taint.any([*pointer, *value]);
                }
                Statement::Call { function, arguments, result } => {
                    let arguments = arguments.iter().map(|&one| taint.any([one])).collect();
                    let is_tainted = self.call(TaintedCall { function: *function, arguments })?;
                    if let Some(result) = result {
                        taint.is_tainted[result.index()] = is_tainted;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }
}

/// What is tainted in one call of a function.
struct FunctionTaint<'a> {
    function: &'a Function,
    /// One for each expression. That of a local variable stands for its contents.
    is_tainted: Vec<bool>,
    is_result_tainted: bool,
}

impl<'a> FunctionTaint<'a> {
    /// `None` if the function uses a module-scope variable, which the pre-pass could leave changed.
    fn new(function: &'a Function, arguments: &[bool]) -> Option<Self> {
        let at_start = |(_, expression): (_, &Expression)| match expression {
            Expression::FunctionArgument(position) => Some(arguments[*position as usize]),
            Expression::GlobalVariable(_) => None,
            _ => Some(false),
        };
        let is_tainted = function.expressions.iter().map(at_start).collect::<Option<_>>()?;
        Some(Self { function, is_tainted, is_result_tainted: false })
    }

    /// Whether any of the expressions is tainted.
    fn any(&self, expressions: impl IntoIterator<Item = Handle<Expression>>) -> bool {
        expressions.into_iter().any(|expression| self.is_tainted[expression.index()])
    }

    /// The local variable that a pointer leads into. naga has one expression for each.
    fn variable(&self, pointer: Handle<Expression>) -> Option<Handle<Expression>> {
        let root = root(self.function, pointer);
        matches!(self.function.expressions[root], Expression::LocalVariable(_)).then_some(root)
    }

    /// Taints an expression if any of its operands is tainted.
    fn evaluate(&mut self, expression: Handle<Expression>) -> Option<()> {
        self.is_tainted[expression.index()] = match self.function.expressions[expression] {
            Expression::Load { pointer } => self.any([pointer, self.variable(pointer)?]),
            ref other => self.any(operands(other)?),
        };
        Some(())
    }
}
