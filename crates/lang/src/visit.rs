//! Traverses the checked tree: by shared reference here, and by mutable reference in [`mutable`].
//!
//! Implement the `Visitor` methods for the nodes of interest, and call the matching `walk_`
//! function to continue into the children, which are visited in source order. A use of a `def` is
//! not followed into its body.

macro_rules! define_visitor {
    ($($mutability:tt)?) => {
        use crate::tree::{
            Action, Binder, Block, Claim, Const, ConstRange, Def, Domain, Expr, ExprKind, Mapping,
            Observation, Place, Selector, Spec, Stmt, StmtKind, Variable,
        };

        /// A traversal. By default each method visits the children of its node.
        pub trait Visitor: Sized {
            /// Visits an expression.
            fn visit_expr(&mut self, expr: &$($mutability)? Expr) {
                walk_expr(self, expr);
            }

            /// Visits a variable or a process's `def`, where it is read or written.
            fn visit_place(&mut self, place: &$($mutability)? Place) {
                walk_place(self, place);
            }

            /// Visits a binder, before the expressions or statements in its scope.
            fn visit_binder(&mut self, binder: &$($mutability)? Binder) {
                walk_binder(self, binder);
            }

            /// Visits a statement.
            fn visit_stmt(&mut self, stmt: &$($mutability)? Stmt) {
                walk_stmt(self, stmt);
            }

            /// Visits the declaration of a `def`.
            fn visit_def<Id>(&mut self, def: &$($mutability)? Def<Id>) {
                self.visit_expr(&$($mutability)? def.body);
            }
        }

        /// Visits each of `exprs`.
        pub fn walk_exprs(visitor: &mut impl Visitor, exprs: &$($mutability)? [Expr]) {
            for expr in exprs {
                visitor.visit_expr(expr);
            }
        }

        fn walk_optional_expr(visitor: &mut impl Visitor, expr: &$($mutability)? Option<Expr>) {
            if let Some(expr) = expr {
                visitor.visit_expr(expr);
            }
        }

        /// Visits each of `binders`.
        pub fn walk_binders(visitor: &mut impl Visitor, binders: &$($mutability)? [Binder]) {
            for binder in binders {
                visitor.visit_binder(binder);
            }
        }

        /// Visits each of `stmts`.
        pub fn walk_stmts(visitor: &mut impl Visitor, stmts: &$($mutability)? [Stmt]) {
            for stmt in stmts {
                visitor.visit_stmt(stmt);
            }
        }

        /// Visits the children of `expr`.
        pub fn walk_expr(visitor: &mut impl Visitor, expr: &$($mutability)? Expr) {
            match &$($mutability)? expr.kind {
                ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Nil | ExprKind::Enum(..) => {}
                ExprKind::Const(_) | ExprKind::Local(_) | ExprKind::This => {}
                ExprKind::Read(place) | ExprKind::Length(place) => visitor.visit_place(place),
                ExprKind::At(place, index) => {
                    visitor.visit_place(place);
                    visitor.visit_expr(index);
                }
                ExprKind::Call(_, operands)
                | ExprKind::Builtin(_, operands)
                | ExprKind::And(operands)
                | ExprKind::Or(operands)
                | ExprKind::Set(operands)
                | ExprKind::Table(operands)
                | ExprKind::Tuple(operands)
                | ExprKind::Message(_, _, operands) => walk_exprs(visitor, operands),
                ExprKind::Not(operand)
                | ExprKind::Negate(operand)
                | ExprKind::Is(_, _, operand)
                | ExprKind::Field(_, _, operand)
                | ExprKind::Primed(operand)
                | ExprKind::Temporal(_, operand) => visitor.visit_expr(operand),
                ExprKind::Binary(_, left, right)
                | ExprKind::Entry(left, right)
                | ExprKind::Knows(_, left, right) => {
                    visitor.visit_expr(left);
                    visitor.visit_expr(right);
                }
                ExprKind::If(first, second, third) | ExprKind::Slice(first, second, third) => {
                    visitor.visit_expr(first);
                    visitor.visit_expr(second);
                    visitor.visit_expr(third);
                }
                ExprKind::Values(domain) => walk_domain(visitor, domain),
                ExprKind::Reaches(query) | ExprKind::WeightedDist(query) => {
                    visitor.visit_expr(&$($mutability)? query.from);
                    visitor.visit_expr(&$($mutability)? query.to);
                    visitor.visit_binder(&$($mutability)? query.binder);
                    visitor.visit_place(&$($mutability)? query.edge);
                }
                ExprKind::Quantified(_, binder, body) | ExprKind::TableComprehension(binder, body) => {
                    visitor.visit_binder(binder);
                    visitor.visit_expr(body);
                }
                ExprKind::Comprehension(binder) => visitor.visit_binder(binder),
                ExprKind::Enabled(action) | ExprKind::Taken(action) => {
                    if let Some(process) = &$($mutability)? action.process {
                        visitor.visit_expr(process);
                    }
                    walk_exprs(visitor, &$($mutability)? action.args);
                }
            }
        }

        /// Visits the process and the arguments of `place`.
        pub fn walk_place(visitor: &mut impl Visitor, place: &$($mutability)? Place) {
            if let Some(process) = &$($mutability)? place.process {
                visitor.visit_expr(process);
            }
            walk_exprs(visitor, &$($mutability)? place.args);
        }

        /// Visits the set and the filter of `binder`.
        pub fn walk_binder(visitor: &mut impl Visitor, binder: &$($mutability)? Binder) {
            visitor.visit_expr(&$($mutability)? binder.set);
            walk_optional_expr(visitor, &$($mutability)? binder.filter);
        }

        /// Visits the children of `stmt`.
        pub fn walk_stmt(visitor: &mut impl Visitor, stmt: &$($mutability)? Stmt) {
            match &$($mutability)? stmt.kind {
                StmtKind::Assign(place, value)
                | StmtKind::Send(place, value)
                | StmtKind::RemoveMessage(place, value) => {
                    visitor.visit_place(place);
                    visitor.visit_expr(value);
                }
                StmtKind::AssignPart { place, path, value } => {
                    visitor.visit_place(place);
                    for selector in path {
                        if let Selector::Entry(key) = selector {
                            visitor.visit_expr(key);
                        }
                    }
                    visitor.visit_expr(value);
                }
                StmtKind::Let(_, value) | StmtKind::Assert(value) => visitor.visit_expr(value),
                StmtKind::If(condition, then_body, else_body) => {
                    visitor.visit_expr(condition);
                    walk_stmts(visitor, then_body);
                    walk_stmts(visitor, else_body);
                }
                StmtKind::For(binder, body) | StmtKind::Choose(binder, body) => {
                    visitor.visit_binder(binder);
                    walk_stmts(visitor, body);
                }
                StmtKind::Remove { channel, first, last } => {
                    visitor.visit_place(channel);
                    visitor.visit_expr(first);
                    walk_optional_expr(visitor, last);
                }
            }
        }

        /// Visits the expressions of `domain`.
        pub fn walk_domain(visitor: &mut impl Visitor, domain: &$($mutability)? Domain) {
            match domain {
                Domain::Bool | Domain::Enum(_) | Domain::Message(_) => {}
                Domain::Range(low, high) => {
                    visitor.visit_expr(low);
                    visitor.visit_expr(high);
                }
                Domain::Set { set, .. } => visitor.visit_expr(set),
                Domain::Channel { capacity: size, element, .. }
                | Domain::Bag { capacity: size, element, .. }
                | Domain::Sequence { capacity: size, element }
                | Domain::Array { keys: size, element } => {
                    visitor.visit_expr(size);
                    walk_domain(visitor, element);
                }
                Domain::MessageSet(element) | Domain::Subset(element) | Domain::Optional(element) => {
                    walk_domain(visitor, element);
                }
            }
        }

        /// Visits the indices, the domain and the initial value of `variable`.
        pub fn walk_variable<Id>(visitor: &mut impl Visitor, variable: &$($mutability)? Variable<Id>) {
            walk_binders(visitor, &$($mutability)? variable.indices);
            walk_domain(visitor, &$($mutability)? variable.domain);
            walk_optional_expr(visitor, &$($mutability)? variable.initial);
        }

        /// Visits the indices, the range and the value of `constant`.
        pub fn walk_const(visitor: &mut impl Visitor, constant: &$($mutability)? Const) {
            walk_binders(visitor, &$($mutability)? constant.indices);
            if let Some(ConstRange::Members(set) | ConstRange::Subsets(set)) =
                &$($mutability)? constant.range
            {
                visitor.visit_expr(set);
            }
            visitor.visit_expr(&$($mutability)? constant.value);
        }

        /// Visits the parameters, the guard and the body of `action`.
        pub fn walk_action(visitor: &mut impl Visitor, action: &$($mutability)? Action) {
            walk_binders(visitor, &$($mutability)? action.params);
            visitor.visit_expr(&$($mutability)? action.guard);
            walk_stmts(visitor, &$($mutability)? action.body);
        }

        /// Visits the binders and the values of `observation`.
        pub fn walk_observation(visitor: &mut impl Visitor, observation: &$($mutability)? Observation) {
            walk_binders(visitor, &$($mutability)? observation.binders);
            walk_exprs(visitor, &$($mutability)? observation.values);
        }

        /// Visits the expressions of `mapping`. Its variable belongs to the abstract program, and
        /// is not passed to `visit_place`.
        pub fn walk_mapping(visitor: &mut impl Visitor, mapping: &$($mutability)? Mapping) {
            walk_binders(visitor, &$($mutability)? mapping.binders);
            walk_place(visitor, &$($mutability)? mapping.variable);
            visitor.visit_expr(&$($mutability)? mapping.value);
        }

        /// Visits the expressions of `claim`.
        pub fn walk_claim(visitor: &mut impl Visitor, claim: &$($mutability)? Claim) {
            match claim {
                Claim::Closed(predicate)
                | Claim::Refines { start: predicate, .. }
                | Claim::Serializable { start: predicate } => visitor.visit_expr(predicate),
                Claim::Converges { from, to, within, .. } => {
                    walk_optional_expr(visitor, from);
                    visitor.visit_expr(to);
                    if let Some((bound, _)) = within {
                        visitor.visit_expr(bound);
                    }
                }
                Claim::ConvergesWeakly { from, to } => {
                    walk_optional_expr(visitor, from);
                    visitor.visit_expr(to);
                }
                Claim::From { start, formula } | Claim::Reachable { start, target: formula } => {
                    visitor.visit_expr(start);
                    visitor.visit_expr(formula);
                }
            }
        }

        /// Visits the condition and the declarations of `block`.
        pub fn walk_block(visitor: &mut impl Visitor, block: &$($mutability)? Block) {
            walk_optional_expr(visitor, &$($mutability)? block.condition);
            for variable in &$($mutability)? block.variables {
                walk_variable(visitor, variable);
            }
            for def in &$($mutability)? block.defs {
                visitor.visit_def(def);
            }
            for action in &$($mutability)? block.actions {
                walk_action(visitor, action);
            }
            for observation in &$($mutability)? block.observations {
                walk_observation(visitor, observation);
            }
        }

        /// Visits every declaration of `spec`, but not those of its abstract programs, whose ids
        /// are separate.
        pub fn walk_spec(visitor: &mut impl Visitor, spec: &$($mutability)? Spec) {
            for constant in &$($mutability)? spec.consts {
                walk_const(visitor, constant);
            }
            for message in &$($mutability)? spec.messages {
                for kind in &$($mutability)? message.kinds {
                    for (_, domain) in &$($mutability)? kind.fields {
                        walk_domain(visitor, domain);
                    }
                }
            }
            for global in &$($mutability)? spec.globals {
                walk_variable(visitor, global);
            }
            for block in &$($mutability)? spec.blocks {
                walk_block(visitor, block);
            }
            for def in &$($mutability)? spec.defs {
                visitor.visit_def(def);
            }
            for action in &$($mutability)? spec.actions {
                walk_action(visitor, action);
            }
            walk_exprs(visitor, &$($mutability)? spec.assumptions);
            walk_exprs(visitor, &$($mutability)? spec.constraints);
            walk_optional_expr(visitor, &$($mutability)? spec.init);
            for property in &$($mutability)? spec.properties {
                walk_claim(visitor, &$($mutability)? property.claim);
            }
            for abstraction in &$($mutability)? spec.abstractions {
                for (_, value) in &$($mutability)? abstraction.consts {
                    visitor.visit_expr(value);
                }
                for mapping in &$($mutability)? abstraction.mappings {
                    walk_mapping(visitor, mapping);
                }
            }
        }
    };
}

define_visitor!();

/// The same traversal, for a visitor that modifies the tree in place.
pub mod mutable {
    define_visitor!(mut);
}
