//! Ground types, and the decoding of their scalars. [`ValueType`] defines the layouts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Channel, Constructor, Domain, Expr, ExprProgram, Op, ValueType};

use super::{
    GuardedSet, MessageConstructor, MessageType, PartialValue, Queue, Sort, Table, VariableType,
};

/// The maximum number of values of a structured type that is packed into one scalar.
const MAX_PACKED_VALUES: f64 = 256.0;
/// The maximum number of combinations of codes, including the ill-formed ones, of such a type.
const MAX_PACKING_TABLE_SIZE: i64 = 1 << 12;

/// The type of a variable or of a part of one.
#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// The number of scalars.
    pub width: usize,
    pub layout: Arc<ValueType>,
}

/// The constructor of a [`Type`], with its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A Boolean, an integer, a pointer, a member of an enumeration, or a numeric message.
    Scalar(Arc<VariableType>),
    /// A `fifo` of this capacity and scalar element type, as one [`Domain::Channel`].
    NumericQueue(u32, Arc<Type>),
    /// One of these constants.
    Listed(Arc<[PartialValue]>),
    Packed(Arc<Packing>),
    /// The subsets of a constant set.
    Set(GuardedSet, Sort),
    /// The constant keys, and the element type.
    Array(GuardedSet, Sort, Arc<Type>),
    /// A record, or the split form of a message.
    Message(Arc<MessageType>),
    Optional(Arc<Type>),
    /// The capacity and the element type.
    Sequence(u32, Arc<Type>),
    /// The capacity and the element type.
    Bag(u32, Arc<Type>),
}

/// A numbering of the values of a small type, so that one scalar holds them with no ill-formed code.
#[derive(Debug)]
pub struct Packing {
    pub unpacked: Arc<Type>,
    /// For each scalar of `unpacked`, its code in each value.
    columns: Vec<Arc<[i64]>>,
    /// For each scalar of `unpacked`, its weight in an index of `numbers`.
    strides: Vec<i64>,
    /// The number of each combination of codes.
    numbers: Arc<[i64]>,
}

/// A value of a structured type, as the codes of its scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub ty: Arc<Type>,
    pub codes: Arc<[Expr]>,
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.shape.hash(hasher);
    }
}

impl PartialEq for Packing {
    fn eq(&self, other: &Self) -> bool {
        self.unpacked == other.unpacked
    }
}

impl Eq for Packing {}

impl Hash for Packing {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.unpacked.hash(hasher);
    }
}

impl Hash for Encoded {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.codes.hash(hasher);
    }
}

impl Shape {
    /// Returns the number of scalars, saturating at `usize::MAX`.
    pub fn count_scalars(&self) -> usize {
        match self {
            Shape::Scalar(_) | Shape::NumericQueue(..) | Shape::Listed(_) | Shape::Packed(_) => 1,
            Shape::Set(members, _) => members.count_candidates(),
            Shape::Array(keys, _, element) => keys.count_candidates().saturating_mul(element.width),
            Shape::Message(message) => message.count_scalars(),
            Shape::Optional(ty) => ty.width,
            Shape::Sequence(capacity, element) | Shape::Bag(capacity, element) => {
                element.width.saturating_mul(*capacity as usize)
            }
        }
    }

    fn to_layout(&self) -> ValueType {
        let list_values = |set: &GuardedSet, sort: &Sort| {
            set.iter_values().map(|member| sort.to_value(member)).collect()
        };
        let to_constructor = |kind: &MessageConstructor| Constructor {
            name: kind.name.clone(),
            fields: kind
                .fields
                .iter()
                .map(|(name, ty)| (name.clone(), ty.layout.clone()))
                .collect(),
        };
        match self {
            Shape::Scalar(ty) => ValueType::Scalar(ty.domain.clone()),
            &Shape::NumericQueue(capacity, ref element) => {
                ValueType::Scalar(Domain::Channel(Arc::new(Channel {
                    capacity,
                    element: element.get_only_domain(),
                })))
            }
            Shape::Listed(values) => ValueType::Scalar(Domain::Listed(
                values.iter().map(PartialValue::to_value).collect(),
            )),
            Shape::Packed(packing) => {
                let unpacked = packing.unpacked.layout.clone();
                let values = unpacked
                    .list_codes()
                    .iter()
                    .map(|codes| unpacked.decode_value(codes))
                    .collect();
                ValueType::Packed { domain: Domain::Listed(values), unpacked }
            }
            Shape::Set(members, sort) => ValueType::Set(list_values(members, sort)),
            Shape::Array(keys, sort, element) => {
                ValueType::Array { keys: list_values(keys, sort), element: element.layout.clone() }
            }
            Shape::Message(record) if record.is_record => {
                ValueType::Record(to_constructor(&record.kinds[0]))
            }
            Shape::Message(message) => {
                ValueType::Message(message.kinds.iter().map(to_constructor).collect())
            }
            Shape::Optional(ty) => ValueType::Optional(ty.layout.clone()),
            &Shape::Sequence(capacity, ref element) => {
                ValueType::Sequence { capacity, element: element.layout.clone() }
            }
            &Shape::Bag(capacity, ref element) => {
                ValueType::Bag { capacity, element: element.layout.clone() }
            }
        }
    }
}

impl Type {
    pub fn new(shape: Shape) -> Arc<Self> {
        Arc::new(Self { width: shape.count_scalars(), layout: Arc::new(shape.to_layout()), shape })
    }

    pub fn from_scalar(ty: VariableType) -> Arc<Self> {
        Self::new(Shape::Scalar(Arc::new(ty)))
    }

    /// Returns the type with the same values in one scalar, or `self` if it has too many values.
    pub fn pack_if_small(self: &Arc<Self>) -> Arc<Self> {
        if self.width == 1 || self.layout.compute_value_bits().exp2().round() > MAX_PACKED_VALUES {
            return self.clone();
        }
        let (mut strides, mut table_size) = (Vec::new(), 1_i64);
        for (_, domain) in self.layout.list_scalars() {
            strides.push(table_size);
            table_size = table_size.saturating_mul(domain.size().into());
        }
        if table_size > MAX_PACKING_TABLE_SIZE {
            return self.clone();
        }
        let (rows, mut numbers) = (self.layout.list_codes(), vec![0; table_size as usize]);
        for (number, row) in (0..).zip(&rows) {
            let index: i64 =
                row.iter().zip(&strides).map(|(&code, stride)| i64::from(code) * stride).sum();
            numbers[index as usize] = number;
        }
        let columns = (0..self.width)
            .map(|scalar| rows.iter().map(|row| row[scalar].into()).collect())
            .collect();
        let packing = Packing { unpacked: self.clone(), columns, strides, numbers: numbers.into() };
        Self::new(Shape::Packed(Arc::new(packing)))
    }

    /// Returns an estimate of the work of decoding a value, at least 1.
    pub fn count_parts(&self) -> usize {
        match self.to_unpacked_shape() {
            Shape::NumericQueue(capacity, _) => *capacity as usize,
            Shape::Listed(values) => {
                values.len().saturating_mul(values[values.len() - 1].count_parts())
            }
            shape => shape.count_scalars().max(1),
        }
    }

    /// Returns the shape of the type that `self` packs, or else its own.
    pub fn to_unpacked_shape(&self) -> &Shape {
        if let Shape::Packed(packing) = &self.shape { &packing.unpacked.shape } else { &self.shape }
    }

    /// Returns a domain with the values and the codes of this type, which has one scalar.
    pub fn get_only_domain(&self) -> Domain {
        match (&*self.layout, &self.shape) {
            (ValueType::Scalar(domain) | ValueType::Packed { domain, .. }, _) => domain.clone(),
            (_, Shape::Optional(ty)) => Domain::Optional(Arc::new(ty.get_only_domain())),
            (layout, _) => Domain::Listed(
                layout.list_codes().iter().map(|codes| layout.decode_value(codes)).collect(),
            ),
        }
    }

    /// Returns the value whose scalars have `codes`.
    pub fn decode_codes(self: &Arc<Self>, codes: &[Expr]) -> PartialValue {
        match &self.shape {
            Shape::Scalar(ty) => ty.wrap_value(ty.decode_value(codes[0].clone())),
            Shape::Listed(values)
                if matches!(values[0], PartialValue::Scalar(..) | PartialValue::Optional(..)) =>
            {
                select_listed_value(values, &codes[0])
            }
            _ => PartialValue::Encoded(Encoded { ty: self.clone(), codes: codes.into() }),
        }
    }

    /// Like [`decode_codes`](Self::decode_codes), but takes constant time for a wide type.
    pub fn decode_shared_codes(self: &Arc<Self>, codes: Arc<[Expr]>) -> PartialValue {
        if self.width == 1 {
            self.decode_codes(&codes)
        } else {
            PartialValue::Encoded(Encoded { ty: self.clone(), codes })
        }
    }

    /// Returns the condition under which `slot`, a slot of this type, is occupied, and its value.
    pub fn decode_slot(self: &Arc<Self>, slot: &[Expr]) -> (Expr, PartialValue) {
        (is_occupied(slot), self.decode_codes(&get_slot_payload(slot)))
    }

    /// Returns the constants of this type. The caller limits their number.
    pub fn list_constants(self: &Arc<Self>) -> Vec<PartialValue> {
        let decode_row = |row: Vec<u32>| {
            self.decode_codes(
                &row.into_iter().map(|code| Expr::constant(code.into())).collect_vec(),
            )
        };
        self.layout.list_codes().into_iter().map(decode_row).collect()
    }
}

pub fn is_occupied(slot: &[Expr]) -> Expr {
    slot[0].equals_constant(0).not()
}

/// Returns the codes of the value in `slot`, which are those of the first value if it is empty.
pub fn get_slot_payload(slot: &[Expr]) -> Vec<Expr> {
    let mut codes = slot.to_vec();
    codes[0] =
        Expr::sum([slot[0].clone(), Expr::constant(-1)]).apply_binary(Op::Max, &Expr::constant(0));
    codes
}

/// Returns the codes of the slot that holds `payload` where `is_present` holds, and is otherwise empty.
pub fn build_slot(is_present: &Expr, payload: &[Expr]) -> Vec<Expr> {
    let increment = |code: &Expr| Expr::sum([code.clone(), Expr::constant(1)]);
    let mut slot =
        payload.iter().map(|code| is_present.select(code, &Expr::constant(0))).collect_vec();
    slot[0] = match (payload[0].op(), payload[0].operands()) {
        // The inverse of `get_slot_payload`, so that a slot that is copied keeps its expression.
        (Op::Max, [code, zero])
            if zero.is_false()
                && code.bounds().low >= -1
                && is_occupied(&[increment(code)]) == *is_present =>
        {
            increment(code)
        }
        _ => is_present.select(&increment(&payload[0]), &Expr::constant(0)),
    };
    slot
}

/// Returns `a` where `condition` holds, and `b` elsewhere.
pub fn select_codes(condition: &Expr, a: &[Expr], b: &[Expr]) -> Vec<Expr> {
    a.iter().zip_eq(b).map(|(a, b)| condition.select(a, b)).collect()
}

fn select_listed_value(values: &[PartialValue], code: &Expr) -> PartialValue {
    let (all_codes, possible) = (
        GuardedSet::from_range(0, values.len() as i64 - 1),
        GuardedSet::from_possible_values(code),
    );
    let cases = all_codes
        .iter_common_values(&possible)
        .map(|k| (code.equals_constant(k), values[k as usize].clone()));
    PartialValue::merge_cases(cases.collect())
}

impl Packing {
    /// Returns the codes of the unpacked type for the value `number`.
    pub fn unpack_codes(&self, number: &Expr) -> Vec<Expr> {
        self.columns.iter().map(|column| Expr::lookup(number.clone(), column.clone())).collect()
    }

    /// Returns the number of the value whose unpacked codes are `codes`.
    pub fn pack_codes(&self, codes: &[Expr]) -> Expr {
        let terms = codes
            .iter()
            .zip_eq(&self.strides)
            .map(|(code, &stride)| code.apply_binary(Op::Product, &Expr::constant(stride)));
        let number = Expr::lookup(Expr::sum(terms), self.numbers.clone());
        // A function of one small variable becomes one table, as most updates of a packed value are.
        let program = ExprProgram::new([&number]);
        match program.inputs[..] {
            [(id, size)] if f64::from(size) <= MAX_PACKED_VALUES + 1.0 => Expr::lookup(
                Expr::variable(id, size),
                program.build_value_table(&program.inputs).remove(0).into(),
            ),
            _ => number,
        }
    }
}

impl Encoded {
    /// Returns the same value in the type that its own packs, if any.
    pub fn unpack(&self) -> Encoded {
        match &self.ty.shape {
            Shape::Packed(packing) => Encoded {
                ty: packing.unpacked.clone(),
                codes: packing.unpack_codes(&self.codes[0]).into(),
            },
            _ => self.clone(),
        }
    }

    /// Returns the element of an array at `key`, which must be a key, without decoding the others.
    pub fn get_array_element(&self, key: i64) -> Option<PartialValue> {
        let Shape::Array(keys, _, element) = &self.ty.shape else {
            return None;
        };
        let is_key = keys.contains_constant(key).is_true();
        is_key.then(|| {
            element
                .decode_codes(&self.codes[keys.get_index(key) * element.width..][..element.width])
        })
    }
}

impl PartialValue {
    /// Decodes the outermost constructor. The result is `Encoded` only for a [`Shape::Message`].
    pub fn unfold(&self) -> PartialValue {
        let PartialValue::Encoded(encoded @ Encoded { ty, codes }) = self else {
            return self.clone();
        };
        match &ty.shape {
            Shape::Scalar(_) => ty.decode_codes(codes),
            Shape::Message(_) => self.clone(),
            Shape::Listed(values) => select_listed_value(values, &codes[0]).unfold(),
            Shape::Packed(_) => PartialValue::Encoded(encoded.unpack()).unfold(),
            Shape::Set(members, sort) => PartialValue::Set(
                GuardedSet::from_candidates(members.iter_values().zip(codes.iter().cloned())),
                sort.clone(),
            ),
            Shape::Array(keys, sort, element) => {
                let elements = codes.chunks(element.width).map(|codes| element.decode_codes(codes));
                PartialValue::Table(Table::from_entries(
                    keys.iter_values().zip(elements).collect(),
                    sort.clone(),
                ))
            }
            Shape::Optional(ty) => {
                let (is_present, payload) = ty.decode_slot(codes);
                PartialValue::Optional(is_present, Arc::new(payload))
            }
            Shape::NumericQueue(..) | Shape::Sequence(..) | Shape::Bag(..) => {
                PartialValue::Table(Table::from_elements(Queue::new(encoded).list_elements()))
            }
        }
    }

    /// Returns expressions whose values identify the value: two states agree on all of them exactly
    /// if they agree on the value.
    pub fn list_identifying_exprs(&self) -> Vec<Expr> {
        let list_optional = |is_present: Expr, payload: &PartialValue| {
            let parts = payload.list_identifying_exprs().into_iter();
            parts
                .map(|part| is_present.select(&part, &Expr::constant(0)))
                .chain([is_present.clone()])
                .collect_vec()
        };
        match self {
            PartialValue::Encoded(encoded) => encoded.codes.to_vec(),
            PartialValue::Set(set, _) => {
                set.iter_candidates().map(|(_, is_member)| is_member).collect()
            }
            PartialValue::Table(table) => table
                .iter_elements()
                .flat_map(|(is_present, value)| list_optional(is_present, &value))
                .collect(),
            PartialValue::Tuple(components) => {
                components.iter().flat_map(Self::list_identifying_exprs).collect()
            }
            PartialValue::Optional(is_present, payload) => {
                list_optional(is_present.clone(), payload)
            }
            _ => vec![self.clone().into_scalar()],
        }
    }
}
