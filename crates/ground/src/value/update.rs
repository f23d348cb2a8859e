//! Assigns a part of a structured value, as `log[k].term := 1` does.

use std::sync::Arc;

use stabcheck_model::Expr;

use super::{Encoder, PartialValue, Shape, Table, Type, get_slot_payload, is_occupied};

/// One step from a structured value to a part of it.
pub enum PathStep<'a> {
    Entry(PartialValue),
    Field(&'a str),
}

/// The assignment of `code` to one scalar, in the states where `condition` holds.
pub struct ScalarWrite {
    /// The index among the scalars of the value.
    pub index: usize,
    pub condition: Expr,
    pub code: Expr,
}

fn describe_missing_index() -> String {
    "at an index that does not exist".to_owned()
}

fn write_all(codes: Vec<Expr>) -> Vec<ScalarWrite> {
    let build_write = |(index, code)| ScalarWrite { index, condition: Expr::from_bool(true), code };
    codes.into_iter().enumerate().map(build_write).collect()
}

fn apply_writes(codes: &[Expr], writes: Vec<ScalarWrite>) -> Vec<Expr> {
    let mut codes = codes.to_vec();
    for ScalarWrite { index, condition, code } in writes {
        codes[index] = condition.select(&code, &codes[index]);
    }
    codes
}

/// Converts the `writes` of the part at `offset`, which is selected where `condition` holds, to
/// writes of the whole.
fn embed_writes(
    writes: Vec<ScalarWrite>,
    offset: usize,
    condition: &Expr,
) -> impl Iterator<Item = ScalarWrite> {
    writes.into_iter().map(move |write| ScalarWrite {
        index: offset + write.index,
        condition: condition.and(&write.condition),
        code: write.code,
    })
}

impl Encoder {
    /// Returns the writes that give `value` to the part at `path` of the value of `ty` with `codes`.
    ///
    /// The elements of an array and the fields of a record are independent. Any other value is
    /// written whole, so that two processes that change it in one step conflict, instead of
    /// producing ill-formed codes.
    pub fn update_part(
        &mut self,
        (ty, codes): (&Arc<Type>, &[Expr]),
        path: &[PathStep],
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<ScalarWrite> {
        let Some((step, rest)) = path.split_first() else {
            return write_all(self.encode_value(ty, value, path_condition));
        };
        let mut writes = Vec::new();
        match (&ty.shape, step) {
            (Shape::Array(keys, sort, element), PathStep::Entry(key)) => {
                let is_missing = path_condition.and(&key.build_outside_condition(keys, sort));
                self.record_violation(is_missing, key.as_scalar(), describe_missing_index);
                for (is_selected, key) in key.match_candidates(keys, sort) {
                    let offset = keys.get_index(key) * element.width;
                    let part = (element, &codes[offset..][..element.width]);
                    let part_writes =
                        self.update_part(part, rest, value, &path_condition.and(&is_selected));
                    writes.extend(embed_writes(part_writes, offset, &is_selected));
                }
                return writes;
            }
            (Shape::Message(message), PathStep::Field(name)) => {
                let view = ty.decode_codes(codes).as_message().expect("`ty` is a message type");
                let fields = view.list_field_cases(name);
                let is_missing = Expr::any(fields.iter().map(|case| case.0.clone())).not();
                self.record_violation(path_condition.and(&is_missing), None, || {
                    format!("in the field `{name}`, which this kind of message lacks")
                });
                for (is_of_kind, (kind, field)) in fields {
                    let range = message.get_field_range(kind, field..field + 1);
                    let part = (&message.kinds[kind].fields[field].1, &codes[range.clone()]);
                    let part_writes =
                        self.update_part(part, rest, value, &path_condition.and(&is_of_kind));
                    writes.extend(embed_writes(part_writes, range.start, &is_of_kind));
                }
                if message.is_record {
                    return writes;
                }
            }
            (Shape::Sequence(_, element), PathStep::Entry(key)) => {
                let mut exists = Vec::new();
                for (index, slot) in codes.chunks(element.width).enumerate() {
                    let is_selected = key
                        .build_equality(&PartialValue::from_int(Expr::constant(index as i64 + 1)));
                    if !is_selected.is_false() {
                        exists.push(is_selected.and(&is_occupied(slot)));
                        let part_writes = self.update_slot(
                            (element, slot),
                            rest,
                            value,
                            &path_condition.and(&is_selected),
                        );
                        writes.extend(embed_writes(
                            part_writes,
                            index * element.width,
                            &is_selected,
                        ));
                    }
                }
                self.record_violation(
                    path_condition.and(&Expr::any(exists).not()),
                    key.as_scalar(),
                    describe_missing_index,
                );
            }
            (Shape::Optional(inner), _) => {
                self.record_violation(path_condition.and(&is_occupied(codes).not()), None, || {
                    "in a part of `nil`".to_owned()
                });
                writes = self.update_slot((inner, codes), path, value, path_condition);
            }
            (Shape::Packed(packing), _) => {
                let unpacked = packing.unpack_codes(&codes[0]);
                let writes =
                    self.update_part((&packing.unpacked, &unpacked), path, value, path_condition);
                return write_all(vec![packing.pack_codes(&apply_writes(&unpacked, writes))]);
            }
            _ => {
                let updated =
                    self.replace_part(ty.decode_codes(codes), path, value, path_condition);
                return write_all(self.encode_value(ty, &updated, path_condition));
            }
        }
        write_all(apply_writes(codes, writes))
    }

    /// Returns `current` with `value` as its part at `path`. This serves the types whose codes number
    /// whole values.
    fn replace_part(
        &mut self,
        current: PartialValue,
        path: &[PathStep],
        value: &PartialValue,
        path_condition: &Expr,
    ) -> PartialValue {
        let Some((step, rest)) = path.split_first() else { return value.clone() };
        let (is_present, current) = current.split_optional();
        self.record_violation(path_condition.and(&is_present.not()), None, || {
            "in a part of `nil`".to_owned()
        });
        if let Some(message) = current.as_message() {
            let split_type = message.ty.to_split_type();
            let split = Encoder::default().encode_value(&split_type, &current, path_condition);
            let writes = self.update_part((&split_type, &split), path, value, path_condition);
            return split_type.decode_codes(&apply_writes(&split, writes));
        }
        let (PartialValue::Table(table), PathStep::Entry(key)) = (current.unfold(), step) else {
            return PartialValue::Undefined;
        };
        let keys = PartialValue::Set(table.keys.clone(), table.key_sort.clone());
        let is_missing = path_condition.and(&key.build_membership(&keys).not());
        self.record_violation(is_missing, key.as_scalar(), describe_missing_index);
        let entries = table.entries.iter().map(|(index, entry)| {
            let is_selected =
                key.build_equality(&PartialValue::from_constant(*index, &table.key_sort));
            let updated =
                self.replace_part(entry.clone(), rest, value, &path_condition.and(&is_selected));
            (*index, PartialValue::select_by_condition(&is_selected, updated, entry.clone()))
        });
        let entries = entries.collect();
        PartialValue::Table(Table { entries, ..table })
    }

    /// Like [`update_part`](Self::update_part), for the value in an occupied slot of `ty`.
    fn update_slot(
        &mut self,
        (ty, slot): (&Arc<Type>, &[Expr]),
        path: &[PathStep],
        value: &PartialValue,
        path_condition: &Expr,
    ) -> Vec<ScalarWrite> {
        let payload = get_slot_payload(slot);
        let mut writes =
            self.update_part((ty, &payload), path, value, &path_condition.and(&is_occupied(slot)));
        writes.retain(|write| write.code != payload[write.index]);
        for write in writes.iter_mut().filter(|write| write.index == 0) {
            write.code = Expr::sum([write.code.clone(), Expr::constant(1)]);
        }
        writes
    }
}
