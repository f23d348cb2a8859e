//! The source spelling of the tree's enums, for the parser and the printer.

use strum::{VariantArray, VariantNames};

use super::{
    Access, Atomicity, Builtin, Daemon, FairnessStrength, KnowledgeSemantics, Quantifier,
    RefinementPart, TemporalOp, TimeUnit,
};

/// An enum of which each variant is written as one word.
pub trait Keyword: Copy + PartialEq + 'static {
    /// Each variant, with its word.
    const KEYWORDS: &[(&str, Self)];

    /// The word for this variant.
    fn to_keyword(self) -> &'static str {
        let row = Self::KEYWORDS.iter().find(|(_, variant)| *variant == self);
        row.expect("each variant has a keyword").0
    }

    /// The variant that is written as `word`.
    fn from_keyword(word: &str) -> Option<Self> {
        Self::KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|(_, variant)| *variant)
    }
}

/// Implements [`Keyword`] for enums whose `strum` names are their keywords.
macro_rules! impl_keyword_from_names {
    ($($name:ty),*) => {$(
        impl Keyword for $name {
            const KEYWORDS: &[(&str, Self)] =
                &pair_names_with_variants::<Self, { <$name as VariantArray>::VARIANTS.len() }>();
        }
    )*};
}

impl_keyword_from_names!(Daemon, FairnessStrength, KnowledgeSemantics, RefinementPart, TimeUnit);

const fn pair_names_with_variants<T: Copy + VariantArray + VariantNames, const COUNT: usize>()
-> [(&'static str, T); COUNT] {
    let (names, variants) = (<T as VariantNames>::VARIANTS, <T as VariantArray>::VARIANTS);
    let mut pairs = [(names[0], variants[0]); COUNT];
    let mut index = 1;
    while index < COUNT {
        pairs[index] = (names[index], variants[index]);
        index += 1;
    }
    pairs
}

impl Keyword for Atomicity {
    const KEYWORDS: &[(&str, Self)] =
        &[("high", Self::High), ("low", Self::Low), ("none", Self::None)];
}

impl Keyword for Access {
    const KEYWORDS: &[(&str, Self)] = &[
        ("public", Self::Public),
        ("private", Self::Private),
        ("input", Self::Input),
        ("channel", Self::Channel),
        ("global", Self::Global),
    ];
}

impl Keyword for TemporalOp {
    const KEYWORDS: &[(&str, Self)] = &[
        ("always", Self::Always),
        ("eventually", Self::Eventually),
        ("next", Self::Next),
        ("previous", Self::Previous),
        ("once", Self::Once),
    ];
}

impl Keyword for Quantifier {
    const KEYWORDS: &[(&str, Self)] = &[
        ("forall", Self::Forall),
        ("exists", Self::Exists),
        ("count", Self::Count),
        ("sum", Self::Sum),
        ("min", Self::Min),
        ("max", Self::Max),
        ("argmin", Self::Argmin),
        ("argmax", Self::Argmax),
    ];
}

impl Keyword for Builtin {
    const KEYWORDS: &[(&str, Self)] = &[
        ("n", Self::N),
        ("procs", Self::Procs),
        ("links", Self::Links),
        ("diameter", Self::Diameter),
        ("nbrs", Self::Nbrs),
        ("degree", Self::Degree),
        ("left", Self::Left),
        ("right", Self::Right),
        ("dist", Self::Dist),
        ("min", Self::Min),
        ("max", Self::Max),
        ("abs", Self::Abs),
        ("size", Self::Size),
        ("deadlock", Self::Deadlock),
        ("init", Self::Init),
        ("zero", Self::Zero),
        ("defaults", Self::Defaults),
        ("in_nbrs", Self::InNbrs),
        ("out_nbrs", Self::OutNbrs),
        ("subsets", Self::Subsets),
        ("len", Self::Len),
        ("append", Self::Append),
        ("concat", Self::Concat),
        ("faults", Self::Faults),
    ];
}
