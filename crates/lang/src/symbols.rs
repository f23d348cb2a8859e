//! The cross-reference index of declarations and uses, for editors.

use stabcheck_source::Span;

use crate::tree::Name;

/// The names of a spec and of the programs that it refers to.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// Every declaration.
    pub declared: Vec<Symbol>,
    /// The declarations of abstract programs, whose names are in a scope of their own.
    pub abstract_declarations: Vec<Symbol>,
    /// The `process` blocks.
    pub blocks: Vec<Span>,
    /// Every use of a declared name.
    pub uses: Vec<SymbolUse>,
}

impl Symbols {
    pub(crate) fn record_declaration(&mut self, name: &Name, kind: SymbolKind, span: Span) {
        self.declared.push(Symbol { name: name.clone(), kind, span });
    }

    pub(crate) fn record_use(&mut self, name: &Name, declaration_span: Span) {
        self.uses.push(SymbolUse { span: name.span, declaration_span });
    }

    pub(crate) fn add_abstract_program(&mut self, symbols: Symbols) {
        self.abstract_declarations.extend(symbols.declared);
        self.abstract_declarations.extend(symbols.abstract_declarations);
        self.uses.extend(symbols.uses);
    }
}

/// One use of a name.
#[derive(Clone, Copy, Debug)]
pub struct SymbolUse {
    /// The name where it is used.
    pub span: Span,
    /// The name in its declaration; for a name that several blocks declare, in the first.
    pub declaration_span: Span,
}

/// One declared name.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The name in the declaration.
    pub name: Name,
    /// The kind of declaration.
    pub kind: SymbolKind,
    /// The whole declaration.
    pub span: Span,
}

/// The kind of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A constant.
    Const,
    /// A type, a message type or an abstraction.
    Type,
    /// A value of an enumeration, or a kind of message.
    Value,
    /// A field of a message or a record.
    Field,
    /// A variable outside any process.
    Global,
    /// A `def` outside any process.
    Def,
    /// A variable of a process.
    Variable,
    /// A `def` of a process.
    MemberDef,
    /// An action.
    Action,
    /// An action outside any process.
    GlobalAction,
    /// A `proc` of a process.
    Procedure,
    /// A `proc` outside any process.
    GlobalProcedure,
    /// A property.
    Property,
    /// A bound variable, with the span of its scope.
    Local(Span),
}
