//! Gives the declarations of the output distinct names, so that none hides another.

use std::collections::BTreeMap;

use stabcheck_lang::print::NameGenerator;
use stabcheck_lang::tree::{Name, Spec};

/// A copy of `spec` in which each name that `names` already has gets a numeric suffix.
pub fn rename_declarations(spec: &Spec, names: &mut NameGenerator) -> Spec {
    let mut spec = spec.clone();
    for name in &mut spec.member_names {
        *name = names.generate_name(name);
    }
    for block in &mut spec.blocks {
        for variable in &mut block.variables {
            variable.name.text.clone_from(&spec.member_names[variable.id.0]);
        }
        for def in &mut block.defs {
            def.name.text.clone_from(&spec.member_names[def.id.0]);
        }
    }
    let mut rename = |name: &mut Name| name.text = names.generate_name(&name.text);
    spec.consts.iter_mut().for_each(|constant| rename(&mut constant.name));
    spec.defs.iter_mut().for_each(|def| rename(&mut def.name));
    spec.messages.iter_mut().for_each(|message| rename(&mut message.name));

    // Several types may share the name of a value.
    let mut value_names = BTreeMap::new();
    let values = spec.enums.iter_mut().flat_map(|enumeration| &mut enumeration.values);
    let (records, messages): (Vec<_>, Vec<_>) =
        spec.messages.iter_mut().partition(|message| message.is_record);
    records.into_iter().for_each(|record| record.kinds[0].name = record.name.clone());
    let kinds = messages.into_iter().flat_map(|message| &mut message.kinds);
    for name in values.chain(kinds.map(|kind| &mut kind.name)) {
        let entry = value_names.entry(name.text.clone());
        name.text = entry.or_insert_with_key(|text| names.generate_name(text)).clone();
    }
    spec
}
