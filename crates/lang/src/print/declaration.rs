//! Prints declarations, claims and whole programs. Each declaration ends with a line end.

use itertools::{Itertools, chain};

use super::{Anchor, DefRef, Printer, Style, print_braced, print_list};
use crate::build::make_bool;
use crate::syntax::operator::Precedence;
use crate::tree::{
    Abstraction, Action, BinaryOp, Block, Claim, Const, ConstRange, Def, Domain, EnumId, Expr,
    ExprKind, Fairness, FairnessKind, Header, Keyword, Mapping, Message, MessageKind, Observation,
    Variable, VariableId,
};

impl Printer<'_> {
    /// The whole spec.
    pub fn print_program(&mut self) -> String {
        let spec = self.spec;
        let mut sections = vec![self.print_header()];
        sections.extend(spec.consts.iter().map(|constant| self.print_const(constant)));
        sections.extend(spec.messages.iter().map(|message| self.print_message(message)));
        if self.style == Style::Source {
            for (index, name) in self.enum_names.iter().enumerate() {
                sections.push(format!("type {name} = {}\n", self.print_enum(EnumId(index))));
            }
        }
        sections.extend(spec.globals.iter().map(|global| self.print_variable(global)));
        sections = vec![sections.concat()];
        for (index, block) in spec.blocks.iter().enumerate() {
            sections.push(self.print_comment(Anchor::Block(index)) + &self.print_block(block));
        }
        sections.push(spec.actions.iter().map(|action| self.print_action(action)).collect());
        let defs = spec.defs.iter().filter(|_| self.style == Style::Source).collect_vec();
        let defs = defs.into_iter().map(|def| {
            self.print_spaced_comment(Anchor::Def(def.id))
                + &self.print_def(DefRef::Global(def.id), def)
        });
        sections.push(defs.collect());
        sections.push(self.print_start_conditions(&spec.assumptions, spec.init.as_ref()));
        sections.push(self.print_constraints(&spec.constraints));
        sections.push(self.print_properties());
        for (index, abstraction) in spec.abstractions.iter().enumerate() {
            let comment = self.print_comment(Anchor::Abstraction(index));
            sections.push(comment + &self.print_abstraction(abstraction));
        }
        sections.push(self.print_numbered_defs());
        sections.push(self.print_set_aliases());
        join_sections(sections)
    }

    fn print_spaced_comment(&self, anchor: Anchor) -> String {
        let comment = self.print_comment(anchor);
        if comment.is_empty() { comment } else { format!("\n{comment}") }
    }

    /// The `program` line, and the header lines that differ from the defaults.
    fn print_header(&self) -> String {
        fn print_line<T: Keyword + Default>(keyword: &str, value: T) -> Option<String> {
            (value != T::default()).then(|| format!("{keyword} {}\n", value.to_keyword()))
        }
        let Header { atomicity, fairness, daemon, knowledge, .. } = self.spec.header;
        let graphs = self.spec.graphs.iter().map(|graph| {
            let is_plain = graph
                .text
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || ":.".contains(character));
            if is_plain { graph.text.clone() } else { format!("\"{}\"", graph.text) }
        });
        let lines = [
            Some(self.print_comment(Anchor::Program)),
            Some(format!("program {}\n", self.spec.name.text)),
            print_line("atomicity", atomicity),
            print_line("daemon", daemon),
            (fairness != Fairness::default()).then(|| format!("fairness {fairness}\n")),
            print_line("knowledge", knowledge),
            Some(print_list("graphs ", graphs, "\n")),
        ];
        lines.into_iter().flatten().collect()
    }

    pub fn print_const(&mut self, constant: &Const) -> String {
        self.with_scope(|printer| {
            let indices = printer.print_binders("[", &constant.indices, "]");
            let range = match &constant.range {
                Some(ConstRange::Members(set)) => format!(": {}", printer.print_type_set(set)),
                Some(ConstRange::Subsets(set)) => {
                    format!(": subset of {}", printer.print_type_set(set))
                }
                None => String::new(),
            };
            let value = printer.print_expr(&constant.value);
            format!("const {}{indices}{range} = {value}\n", constant.name.text)
        })
    }

    /// `set` in the position of a type, where only a set of integers may be listed.
    fn print_type_set(&mut self, set: &Expr) -> String {
        match &set.kind {
            ExprKind::Set(members) if *members == [false, true].map(make_bool) => "bool".to_owned(),
            _ => self.print_operand(set, Precedence::Union),
        }
    }

    pub fn print_message(&mut self, message: &Message) -> String {
        let mut print_fields = |open, kind: &MessageKind, close| {
            let fields = kind.fields.iter();
            let fields = fields
                .map(|(name, domain)| format!("{}: {}", name.text, self.print_domain(domain)));
            print_list(open, fields, close)
        };
        if message.is_record {
            let fields = print_fields("{ ", &message.kinds[0], " }");
            return format!("type {} = record {fields}\n", message.name.text);
        }
        let kinds = message.kinds.iter();
        let kinds = kinds.map(|kind| kind.name.text.clone() + &print_fields("(", kind, ")"));
        format!("message {} {}\n", message.name.text, print_list("{ ", kinds, " }"))
    }

    fn print_enum(&self, id: EnumId) -> String {
        print_list("enum { ", self.spec.enums[id.0].values.iter().map(|value| &value.text), " }")
    }

    fn print_domain(&mut self, domain: &Domain) -> String {
        match domain {
            Domain::Bool => "bool".to_owned(),
            Domain::Range(low, high) => self.print_binary(low, BinaryOp::Range, high),
            Domain::Set { set, nil } => {
                self.print_type_set(set) + if *nil { " or nil" } else { "" }
            }
            Domain::Enum(id) => self.print_enum(*id),
            Domain::Message(id) => self.spec.messages[id.0].name.text.clone(),
            Domain::Channel { lossy, capacity, element }
            | Domain::Bag { lossy, capacity, element } => {
                let keyword = if matches!(domain, Domain::Bag { .. }) { "bag" } else { "fifo" };
                let (prefix, capacity) =
                    (if *lossy { "lossy " } else { "" }, self.print_expr(capacity));
                format!("{prefix}{keyword}({capacity}) of {}", self.print_domain(element))
            }
            Domain::MessageSet(element) => format!("set of {}", self.print_domain(element)),
            Domain::Subset(element) => match **element {
                Domain::Optional(_) | Domain::Set { nil: true, .. } => {
                    format!("subset of ({})", self.print_domain(element))
                }
                _ => format!("subset of {}", self.print_domain(element)),
            },
            Domain::Sequence { capacity, element } => {
                format!("seq({}) of {}", self.print_expr(capacity), self.print_domain(element))
            }
            Domain::Array { keys, element } => {
                format!("array [{}] of {}", self.print_type_set(keys), self.print_domain(element))
            }
            Domain::Optional(value) => match **value {
                Domain::Subset(_) | Domain::Sequence { .. } | Domain::Array { .. } => {
                    format!("({}) or nil", self.print_domain(value))
                }
                _ => format!("{} or nil", self.print_domain(value)),
            },
        }
    }

    /// `domain` in the position of a set, where the parser reads only the name of a type.
    pub(super) fn print_domain_as_set(&mut self, domain: &Domain) -> String {
        let text = self.print_domain(domain);
        if matches!(domain, Domain::Message(_)) {
            return text;
        }
        if self.style == Style::Canonical {
            return format!("({text})");
        }
        let name = self.names.generate_name("Type");
        self.set_aliases.push((name.clone(), domain.clone()));
        name
    }

    /// The `type` lines for the names that [`Self::print_domain_as_set`] has generated.
    fn print_set_aliases(&mut self) -> String {
        let mut text = String::new();
        while let Some((name, domain)) = self.set_aliases.pop() {
            text += &format!("type {name} = {}\n", self.print_domain(&domain));
        }
        text
    }

    fn print_variable<Id>(&mut self, variable: &Variable<Id>) -> String {
        self.with_scope(|printer| {
            let indices = printer.print_binders("[", &variable.indices, "]");
            let domain = printer.print_domain(&variable.domain);
            let initial = variable.initial.as_ref().map(|value| printer.print_expr(value));
            let (keyword, initial) = (variable.access.to_keyword(), print_list(" = ", initial, ""));
            format!("{keyword} {}{indices}: {domain}{initial}\n", variable.name.text)
        })
    }

    /// `variable` with `value` in place of its domain.
    pub fn print_variable_value<Id>(&mut self, variable: &Variable<Id>, value: &Expr) -> String {
        self.with_scope(|printer| {
            let indices = printer.print_binders("[", &variable.indices, "]");
            format!("{}{indices} = {}", variable.name.text, printer.print_expr(value))
        })
    }

    fn print_def<Id>(&mut self, reference: DefRef, def: &Def<Id>) -> String {
        let name = self.print_def_name(reference);
        self.print_named_def(&name, def)
    }

    pub fn print_named_def<Id>(&mut self, name: &str, def: &Def<Id>) -> String {
        self.with_scope(|printer| {
            let params =
                print_list("(", def.params.iter().map(|param| printer.bind_local(param)), ")");
            format!("def {name}{params} = {}\n", printer.print_expr(&def.body))
        })
    }

    /// In the canonical style, the `def`s that the text so far uses, directly or indirectly.
    pub fn print_numbered_defs(&mut self) -> String {
        let (spec, mut declarations, mut index) = (self.spec, Vec::new(), 0);
        while let Some(&reference) = self.numbered_defs.get(index) {
            match reference {
                DefRef::Global(id) => {
                    declarations.push(self.print_def(reference, &spec.defs[id.0]))
                }
                DefRef::Member(id) => {
                    for (block, def) in spec.find_member_defs(id) {
                        let head = self.print_block_head(block.condition.as_ref());
                        declarations.push(print_braced(&head, &self.print_def(reference, def)));
                    }
                }
            }
            index += 1;
        }
        declarations.concat()
    }

    fn print_action(&mut self, action: &Action) -> String {
        let prefix = match action.fairness_kind {
            FairnessKind::Default => "",
            FairnessKind::Optional => "optional ",
            FairnessKind::Strong => "strong ",
        };
        self.with_scope(|printer| {
            let params = printer.print_binders("[", &action.params, "]");
            let guard = printer.print_expr(&action.guard);
            let head = format!("{prefix}action {}{params}: {guard} ->", action.name.text);
            printer.print_comment(Anchor::Action(action.id))
                + &printer.print_body(&head, &action.body)
        })
    }

    pub fn print_observation(&mut self, observation: &Observation) -> String {
        self.with_scope(|printer| {
            let binders = printer.print_binders(" for ", &observation.binders, "");
            let values = printer.print_operands(&observation.values, Precedence::Leadsto, ", ");
            format!("observes {values}{binders}\n")
        })
    }

    /// `process i if condition`.
    pub fn print_block_head(&mut self, condition: Option<&Expr>) -> String {
        let condition = condition.map(|condition| self.print_delimited(condition));
        format!("process {}{}", self.process_name, print_list(" if ", condition, ""))
    }

    /// `block`, or nothing if it declares nothing.
    fn print_block(&mut self, block: &Block) -> String {
        let variables = block.variables.iter().map(|variable| {
            self.print_comment(Anchor::Member(variable.id)) + &self.print_variable(variable)
        });
        let variables = variables.collect();
        let defs = if self.style == Style::Source { &block.defs[..] } else { &[] };
        let defs = defs.iter().map(|def| {
            self.print_comment(Anchor::Member(def.id))
                + &self.print_def(DefRef::Member(def.id), def)
        });
        let body = join_sections([
            variables,
            defs.collect(),
            block.observations.iter().map(|line| self.print_observation(line)).collect(),
            block.actions.iter().map(|action| self.print_action(action)).collect(),
        ]);
        if body.is_empty() {
            return body;
        }
        print_braced(&self.print_block_head(block.condition.as_ref()), &body)
    }

    /// The `assume` lines and the `init` line.
    pub fn print_start_conditions(&mut self, assumptions: &[Expr], init: Option<&Expr>) -> String {
        let assumptions = assumptions.iter().map(|assumption| ("assume", assumption));
        chain!(assumptions, init.map(|init| ("init", init)))
            .map(|(keyword, predicate)| format!("{keyword} {}\n", self.print_predicate(predicate)))
            .collect()
    }

    /// The `constraint` lines.
    pub fn print_constraints(&mut self, constraints: &[Expr]) -> String {
        let print_line = |predicate| format!("constraint {}\n", self.print_predicate(predicate));
        constraints.iter().map(print_line).collect()
    }

    fn print_properties(&mut self) -> String {
        let properties = &self.spec.properties;
        let lines = properties.iter().enumerate().map(|(index, property)| {
            let comment = self.print_spaced_comment(Anchor::Property(index));
            let expectation = if property.expect_fails { " expect fails" } else { "" };
            let claim = self.print_claim(&property.claim);
            format!("{comment}property {}{expectation}: {claim}\n", property.name.text)
        });
        lines.collect::<String>() + &self.print_spaced_comment(Anchor::Property(properties.len()))
    }

    /// `predicate`. In the canonical style each conjunct has its own line, to keep a diff short.
    fn print_predicate(&mut self, predicate: &Expr) -> String {
        match (&predicate.kind, self.style) {
            (ExprKind::And(conjuncts), Style::Canonical) => {
                let lines = conjuncts.iter().map(|conjunct| match conjunct.kind {
                    ExprKind::And(_) => self.print_predicate(conjunct),
                    _ => self.print_operand(conjunct, Precedence::And),
                });
                lines.collect_vec().join("\n    and ")
            }
            _ => self.print_expr(predicate),
        }
    }

    /// `predicate`, in a position where a keyword or a colon follows it.
    fn print_start_predicate(&mut self, predicate: &Expr) -> String {
        match predicate.kind {
            ExprKind::And(_) => self.print_predicate(predicate),
            _ => self.print_delimited(predicate),
        }
    }

    fn print_convergence_verb(&mut self, from: Option<&Expr>) -> String {
        match from {
            Some(from) => format!("{} converges", self.print_start_predicate(from)),
            None => "stabilizes".to_owned(),
        }
    }

    /// `claim`, without a line end.
    pub fn print_claim(&mut self, claim: &Claim) -> String {
        match claim {
            Claim::Closed(predicate) => format!("closed {}", self.print_predicate(predicate)),
            Claim::Converges { from, to, silently, within } => {
                let verb = self.print_convergence_verb(from.as_ref());
                let (adverb, to) =
                    (if *silently { " silently" } else { "" }, self.print_predicate(to));
                let bound = within.as_ref().map(|(bound, unit)| {
                    format!(" within {} {}", self.print_expr(bound), unit.to_keyword())
                });
                format!("{verb}{adverb} to {to}{}", bound.unwrap_or_default())
            }
            Claim::ConvergesWeakly { from, to } => {
                let verb = self.print_convergence_verb(from.as_ref());
                format!("{verb} weakly to {}", self.print_predicate(to))
            }
            Claim::Reachable { start, target } => {
                let start = self.print_start_predicate(start);
                format!("from {start}: reachable {}", self.print_predicate(target))
            }
            Claim::From { start, formula } => {
                let start = self.print_start_predicate(start);
                format!("from {start}: {}", self.print_predicate(formula))
            }
            Claim::Refines { start, abstraction, part } => {
                let start = self.print_start_predicate(start);
                let name = &self.spec.abstractions[abstraction.0].name.text;
                format!("from {start}: refines {name} {}", part.to_keyword())
            }
            Claim::Serializable { start } => {
                format!("from {}: serializable", self.print_start_predicate(start))
            }
        }
    }

    /// `abstraction`, with its program inline.
    pub fn print_abstraction(&mut self, abstraction: &Abstraction) -> String {
        let program = Printer::new(&abstraction.spec, self.style).print_program();
        let text = print_braced(&format!("abstraction {}", abstraction.name.text), &program);
        let mut lines = Vec::new();
        for (id, value) in &abstraction.consts {
            let name = &abstraction.spec.consts[id.0].name.text;
            lines.push(format!("const {name} = {}\n", self.print_expr(value)));
        }
        lines.extend(abstraction.mappings.iter().map(|line| self.print_mapping(abstraction, line)));
        if lines.is_empty() {
            return text;
        }
        print_braced(&format!("{} mapping", text.trim_end()), &lines.concat())
    }

    fn print_mapping(&mut self, abstraction: &Abstraction, mapping: &Mapping) -> String {
        let name = match mapping.variable.id {
            VariableId::Global(id) => &abstraction.spec.globals[id.0].name.text,
            VariableId::Member(id) => &abstraction.spec.member_names[id.0],
        };
        self.with_scope(|printer| {
            let binders = printer.print_binders(" for ", &mapping.binders, "");
            let variable = printer.print_element(&mapping.variable, name);
            format!("{variable} = {}{binders}\n", printer.print_expr(&mapping.value))
        })
    }
}

/// The non-empty `sections`, separated by blank lines.
fn join_sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections = sections.into_iter().filter(|section| !section.is_empty());
    sections.map(|section| section.trim_start_matches('\n').to_owned()).join("\n")
}
