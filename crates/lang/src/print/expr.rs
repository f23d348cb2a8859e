//! Prints expressions and binders, with the parentheses that precedence requires.

use itertools::Itertools;

use super::{DefRef, Printer, Style, print_list};
use crate::syntax::operator::{BinarySyntax, Precedence};
use crate::tree::{
    ActionRef, BinaryOp, Binder, Builtin, EnumId, Expr, ExprKind, Keyword, KnowledgeKind,
    MessageId, PathQuery, Place, VariableId,
};
use crate::typecheck::{is_directed_attribute, is_process_attribute};

impl Printer<'_> {
    /// `expr`, in a position that allows any expression.
    pub fn print_expr(&mut self, expr: &Expr) -> String {
        let spec = self.spec;
        match &expr.kind {
            ExprKind::Bool(value) => value.to_string(),
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Nil => "nil".to_owned(),
            ExprKind::Enum(id, index) => spec.enums[id.0].values[*index].text.clone(),
            ExprKind::Const(id) => spec.consts[id.0].name.text.clone(),
            ExprKind::Local(id) => self.get_local_name(*id).to_owned(),
            ExprKind::This => self.process_name.clone(),
            ExprKind::Read(place) => self.print_place(place),
            ExprKind::Call(id, args) => {
                self.print_def_name(DefRef::Global(*id)) + &self.print_args("(", args, ")")
            }
            ExprKind::Builtin(builtin, args) => self.print_builtin(*builtin, args),
            ExprKind::Not(operand) => {
                format!("not {}", self.print_operand(operand, Precedence::Not))
            }
            ExprKind::Negate(operand) => {
                format!("-{}", self.print_operand(operand, Precedence::Atom))
            }
            ExprKind::And(operands) => self.print_operands(operands, Precedence::And, " and "),
            ExprKind::Or(operands) => self.print_operands(operands, Precedence::Or, " or "),
            ExprKind::Binary(op, left, right) => self.print_binary(left, *op, right),
            ExprKind::If(condition, then_value, else_value) => {
                let (condition, then_value) =
                    (self.print_delimited(condition), self.print_delimited(then_value));
                format!("if {condition} then {then_value} else {}", self.print_expr(else_value))
            }
            ExprKind::Quantified(quantifier, binder, body) => self.with_scope(|printer| {
                let binder = printer.print_binder(binder);
                format!("{} {binder}: {}", quantifier.to_keyword(), printer.print_expr(body))
            }),
            ExprKind::Set(members) => self.print_set(members),
            ExprKind::Comprehension(binder) => {
                self.with_scope(|printer| format!("{{{}}}", printer.print_binder(binder)))
            }
            ExprKind::Table(entries) => format!("[{}]", self.print_args("", entries, "")),
            ExprKind::Entry(table, key) => {
                format!("{}[{}]", self.print_operand(table, Precedence::Atom), self.print_expr(key))
            }
            ExprKind::TableComprehension(binder, value) => self.with_scope(|printer| {
                format!("[{}: {}]", printer.print_binder(binder), printer.print_expr(value))
            }),
            ExprKind::Slice(sequence, first, last) => {
                let sequence = self.print_operand(sequence, Precedence::Atom);
                format!("{sequence}[{}]", self.print_binary(first, BinaryOp::Range, last))
            }
            ExprKind::Tuple(components) => self.print_args("(", components, ")"),
            ExprKind::Values(domain) => self.print_domain_as_set(domain),
            ExprKind::Primed(operand) => self.print_operand(operand, Precedence::Atom) + "'",
            ExprKind::Reaches(query) => {
                let [from, to, pointer] = self.print_path_query(query);
                format!("reaches({from}, {pointer}, {to})")
            }
            ExprKind::WeightedDist(query) => {
                format!("dist({})", self.print_path_query(query).join(", "))
            }
            ExprKind::Message(id, index, fields) => {
                self.get_kind_name(*id, *index).to_owned() + &self.print_args("(", fields, ")")
            }
            ExprKind::Is(id, index, message) => {
                let message = self.print_operand(message, Precedence::Union);
                format!("{message} is {}", self.get_kind_name(*id, *index))
            }
            ExprKind::Field(_, field, message) => {
                format!("{}.{field}", self.print_operand(message, Precedence::Atom))
            }
            ExprKind::Length(channel) => format!("len({})", self.print_place(channel)),
            ExprKind::At(channel, index) => {
                format!("{}[{}]", self.print_place(channel), self.print_expr(index))
            }
            ExprKind::Enabled(action) => format!("enabled({})", self.print_action_ref(action)),
            ExprKind::Taken(action) => format!("taken({})", self.print_action_ref(action)),
            ExprKind::Temporal(op, operand) => {
                format!("{} {}", op.to_keyword(), self.print_temporal_operand(operand))
            }
            ExprKind::Knows(knowledge_kind, processes, formula) => {
                let prefix = match knowledge_kind {
                    KnowledgeKind::Process => "",
                    KnowledgeKind::Common => "common ",
                    KnowledgeKind::Distributed => "distributed ",
                };
                format!(
                    "{prefix}knows({}, {})",
                    self.print_expr(processes),
                    self.print_expr(formula)
                )
            }
        }
    }

    /// The two processes of `query`, and the name of its member.
    fn print_path_query(&mut self, query: &PathQuery) -> [String; 3] {
        let VariableId::Member(id) = query.edge.id else { unreachable!("an edge is a member") };
        let name = match self.spec.is_member_def(id) {
            true => self.print_def_name(DefRef::Member(id)),
            false => self.spec.member_names[id.0].clone(),
        };
        [self.print_expr(&query.from), self.print_expr(&query.to), name]
    }

    /// `expr`, in parentheses if it binds less tightly than `min_precedence`.
    pub(super) fn print_operand(&mut self, expr: &Expr, min_precedence: Precedence) -> String {
        let text = self.print_expr(expr);
        if get_precedence(expr) >= min_precedence { text } else { format!("({text})") }
    }

    /// `expr`, in a position where a keyword or a colon follows it.
    pub(super) fn print_delimited(&mut self, expr: &Expr) -> String {
        self.print_operand(expr, Precedence::Leadsto)
    }

    pub(super) fn print_operands(
        &mut self,
        operands: &[Expr],
        precedence: Precedence,
        separator: &str,
    ) -> String {
        operands.iter().map(|operand| self.print_operand(operand, precedence)).join(separator)
    }

    fn print_args(&mut self, open: &str, args: &[Expr], close: &str) -> String {
        print_list(open, args.iter().map(|arg| self.print_expr(arg)), close)
    }

    pub(super) fn print_binary(&mut self, left: &Expr, op: BinaryOp, right: &Expr) -> String {
        let BinarySyntax { symbol, precedence, .. } = BinarySyntax::from_op(op);
        // Only arithmetic relies on associativity: other chains are clearer with parentheses. So is
        // `(always p) => q`, which causes a warning without them.
        let is_arithmetic = matches!(precedence, Precedence::Sum | Precedence::Product);
        let mut print_binary_operand = |operand: &Expr, may_chain: bool| {
            let text = self.print_expr(operand);
            let binds_tighter = get_precedence(operand) > precedence;
            let is_chained = may_chain && get_precedence(operand) == precedence;
            if binds_tighter || is_chained { text } else { format!("({text})") }
        };
        let (left, right) =
            (print_binary_operand(left, is_arithmetic), print_binary_operand(right, false));
        match op {
            BinaryOp::Range => format!("{left}{symbol}{right}"),
            _ => format!("{left} {symbol} {right}"),
        }
    }

    /// The type checker rejects an operand that starts with a parenthesis and continues after it.
    fn print_temporal_operand(&mut self, operand: &Expr) -> String {
        let text = self.print_expr(operand);
        let is_prefixed = matches!(operand.kind, ExprKind::Not(_) | ExprKind::Temporal(..));
        let is_atom = get_precedence(operand) == Precedence::Atom && !text.starts_with('(');
        if is_prefixed || is_atom { text } else { format!("({text})") }
    }

    fn print_builtin(&mut self, builtin: Builtin, args: &[Expr]) -> String {
        match builtin {
            // `u.in_nbrs` is the canonical text of a variable of that name.
            _ if self.style == Style::Canonical && is_directed_attribute(builtin.to_keyword()) => {
                builtin.to_keyword().to_owned() + &self.print_args("(", args, ")")
            }
            _ if is_process_attribute(builtin.to_keyword()) => {
                self.print_qualifier(&args[0]) + builtin.to_keyword()
            }
            _ => builtin.to_keyword().to_owned() + &self.print_args("(", args, ")"),
        }
    }

    fn print_set(&mut self, members: &[Expr]) -> String {
        // The values alone are ambiguous if another enumeration has them too.
        match self.find_listed_enum(members) {
            Some(id) if self.style == Style::Source => self.enum_names[id.0].clone(),
            _ => {
                // `{x in S}` would be a comprehension.
                let members =
                    members.iter().map(|member| self.print_operand(member, Precedence::Union));
                format!("{{{}}}", members.format(", "))
            }
        }
    }

    /// The enumeration whose values are exactly `members`, in order.
    fn find_listed_enum(&self, members: &[Expr]) -> Option<EnumId> {
        let ExprKind::Enum(id, _) = members.first()?.kind else { return None };
        let values = (0..self.spec.enums[id.0].values.len()).map(|index| ExprKind::Enum(id, index));
        values.eq(members.iter().map(|member| member.kind.clone())).then_some(id)
    }

    fn get_kind_name(&self, id: MessageId, index: usize) -> &str {
        &self.spec.messages[id.0].kinds[index].name.text
    }

    /// `process.`, or nothing where the process of the block is implied.
    fn print_qualifier(&mut self, process: &Expr) -> String {
        match (&process.kind, self.style) {
            (ExprKind::This, Style::Source) => String::new(),
            _ => self.print_operand(process, Precedence::Atom) + ".",
        }
    }

    pub(super) fn print_place(&mut self, place: &Place) -> String {
        match place.id {
            VariableId::Global(id) => self.print_element(place, &self.spec.globals[id.0].name.text),
            VariableId::Member(id) if self.spec.is_member_def(id) => {
                let process = place.process.as_ref().expect("a member has a process");
                let (qualifier, name) =
                    (self.print_qualifier(process), self.print_def_name(DefRef::Member(id)));
                format!("{qualifier}{name}{}", self.print_args("(", &place.args, ")"))
            }
            VariableId::Member(id) => self.print_element(place, &self.spec.member_names[id.0]),
        }
    }

    /// `place`, which is a variable called `name` or an element of it.
    pub(super) fn print_element(&mut self, place: &Place, name: &str) -> String {
        let qualifier = place.process.as_ref().map(|process| self.print_qualifier(process));
        format!("{}{name}{}", qualifier.unwrap_or_default(), self.print_args("[", &place.args, "]"))
    }

    fn print_action_ref(&mut self, action: &ActionRef) -> String {
        let process = action.process.as_deref();
        let Some(id) = action.action else {
            return self.print_expr(process.expect("an action reference is not empty"));
        };
        let qualifier = process.map(|process| self.print_operand(process, Precedence::Atom) + ".");
        let args = self.print_args("[", &action.args, "]");
        format!("{}{}{args}", qualifier.unwrap_or_default(), self.spec.action_names[id.0])
    }

    /// `binder`, whose variables stay in scope.
    pub(super) fn print_binder(&mut self, binder: &Binder) -> String {
        let set = self.print_operand(&binder.set, Precedence::Union);
        let mut pattern = self.bind_local(&binder.local);
        if let Some(second) = &binder.second {
            pattern = format!("({pattern}, {})", self.bind_local(second));
        }
        match &binder.filter {
            Some(filter) => format!("{pattern} in {set} if {}", self.print_delimited(filter)),
            None => format!("{pattern} in {set}"),
        }
    }

    /// `binders` between `open` and `close`, or nothing if there are none. They stay in scope.
    pub(super) fn print_binders(&mut self, open: &str, binders: &[Binder], close: &str) -> String {
        print_list(open, binders.iter().map(|binder| self.print_binder(binder)), close)
    }
}

fn get_precedence(expr: &Expr) -> Precedence {
    match &expr.kind {
        // A temporal operator is parenthesized as an operand, so that its extent is evident.
        ExprKind::If(..) | ExprKind::Quantified(..) | ExprKind::Temporal(..) => {
            Precedence::Quantifier
        }
        ExprKind::Or(_) => Precedence::Or,
        ExprKind::And(_) => Precedence::And,
        ExprKind::Not(_) => Precedence::Not,
        ExprKind::Is(..) => Precedence::Comparison,
        ExprKind::Binary(op, ..) => BinarySyntax::from_op(*op).precedence,
        ExprKind::Negate(_) | ExprKind::Int(..0) => Precedence::Negation,
        _ => Precedence::Atom,
    }
}
