//! Classes of attributes: marker types that give a property or a parameter its check, syntax and Rust value.

use crate::text::{Reader, Writer};
use crate::{AffineMap, Attribute, Context, IntegerSet, Result, Type};

/// A class of attributes, and the Rust value that each of them stands for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class of attributes",
    label = "expected a class such as `I64Attr`, `StrAttr` or `TypeAttr`",
    note = "`#[dialect_attr]`, `#[keywords]` and `#[flag_set]` declare more"
)]
pub trait AttrClass: 'static {
    /// What accessors give and builders take.
    type Value<'a>;

    /// The check and the syntax.
    const DEF: AttrClassDef;

    /// The value of `attr`.
    ///
    /// # Panics
    /// May panic if the class does not accept `attr`.
    fn get(cx: &Context, attr: Attribute) -> Self::Value<'_>;

    /// The attribute for `value`.
    fn make(cx: &Context, value: Self::Value<'_>) -> Attribute;
}

/// The check and the short syntax of an [`AttrClass`]. The short syntax is what `$name` in a format stands for.
#[derive(Clone, Copy)]
pub struct AttrClassDef {
    /// How errors name the class.
    pub description: &'static str,
    /// Whether an attribute is of the class.
    pub accepts: fn(&Context, Attribute) -> bool,
    /// Whether the short syntax starts at the next token.
    pub starts: fn(&Reader<'_>) -> bool,
    /// Consumes the short syntax.
    pub parse: fn(&mut Reader<'_>) -> Result<Attribute>,
    /// Appends the short syntax.
    pub print: fn(&mut Writer<'_>, Attribute),
}

/// A class of types.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class of types",
    label = "expected a class such as `AnyType`, `AnyInt` or `I32`",
    note = "`#[dialect_type]` and `type_classes!` declare more"
)]
pub trait TypeClass: 'static {
    /// The check.
    const DEF: TypeClassDef;
}

/// The check of a [`TypeClass`].
#[derive(Clone, Copy)]
pub struct TypeClassDef {
    /// How errors name the class.
    pub description: &'static str,
    /// Whether a type is of the class.
    pub accepts: fn(&Context, Type) -> bool,
    /// Makes the type, if the class has just one.
    pub only: Option<fn(&Context) -> Type>,
}

/// How a class is read and written.
struct Syntax {
    starts: fn(&Reader<'_>) -> bool,
    parse: fn(&mut Reader<'_>) -> Result<Attribute>,
    print: fn(&mut Writer<'_>, Attribute),
}

const FULL: Syntax = Syntax { starts: |r| r.at_attribute(), parse: |r| r.attribute(), print: |w, attr| w.attr(attr) };
const BRACKETED: Syntax = Syntax { starts: |r| r.peek() == b'[', ..FULL };
const SYMBOL: Syntax = Syntax { starts: |r| r.peek() == b'@', ..FULL };
const TYPE: Syntax = Syntax { starts: |r| r.at_type(), ..FULL };
const UNTYPED: Syntax = Syntax { starts: |r| r.at_number(), print: |w, attr| w.attr_without_type(attr), ..FULL };

/// Declares classes from `view`, which gives the value of an attribute of the class, and `make`, its inverse.
macro_rules! attr_classes {
    ($(
        $(#[$doc:meta])*
        $class:ident($description:literal) -> $value:ty {
            view: |$cx:pat_param, $attr:ident| $view:expr, make: $make:expr, syntax: $syntax:expr $(,)?
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $class;

        impl $class {
            #[inline]
            fn view<'a>($cx: &'a Context, $attr: Attribute) -> Option<<Self as AttrClass>::Value<'a>> {
                $view
            }
        }

        impl AttrClass for $class {
            type Value<'a> = $value;

            const DEF: AttrClassDef = {
                const SYNTAX: Syntax = $syntax;
                AttrClassDef {
                    description: $description,
                    accepts: |cx, attr| Self::view(cx, attr).is_some(),
                    starts: SYNTAX.starts,
                    parse: |reader| parse_checked(reader, SYNTAX.parse, Self::DEF.accepts, $description),
                    print: SYNTAX.print,
                }
            };

            #[inline]
            fn get(cx: &Context, attr: Attribute) -> Self::Value<'_> {
                Self::view(cx, attr).expect(concat!("expected ", $description))
            }

            #[inline]
            fn make(cx: &Context, value: Self::Value<'_>) -> Attribute {
                let make: fn(&Context, Self::Value<'_>) -> Attribute = $make;
                make(cx, value)
            }
        }
    )*};
}

#[inline]
fn parse_checked(
    reader: &mut Reader<'_>,
    parse: fn(&mut Reader<'_>) -> Result<Attribute>,
    accepts: fn(&Context, Attribute) -> bool,
    description: &str,
) -> Result<Attribute> {
    let start = reader.offset();
    let attr = parse(reader)?;
    if accepts(reader.cx(), attr) {
        return Ok(attr);
    }
    Err(reader.error_at(start, format_args!("invalid kind of attribute specified: expected {description}")))
}

#[inline]
fn int_of(cx: &Context, attr: Attribute, ty: Type) -> Option<i64> {
    attr.as_int(cx).filter(|_| attr.ty(cx) == Some(ty))
}

/// The text of a string up to its first byte that is not UTF-8.
#[inline]
fn text_of(cx: &Context, string: Attribute) -> Option<&str> {
    string.as_bytes(cx).map(|bytes| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

fn int_list<T: TryFrom<i64>>(reader: &mut Reader<'_>) -> Result<Vec<T>> {
    reader.list(*b"[]", "", |reader| {
        let start = reader.offset();
        T::try_from(reader.integer()?).map_err(|_| reader.error_at(start, "integer value too large"))
    })
}

fn write_int_list<T: Copy + Into<i64>>(writer: &mut Writer<'_>, values: &[T]) {
    writer.list(*b"[]", values, |writer, &value| writer.int(value.into()));
}

attr_classes! {
    /// Any attribute.
    AnyAttr("any attribute") -> Attribute { view: |_, attr| Some(attr), make: |_, attr| attr, syntax: FULL }

    /// An attribute that has a type.
    TypedAttr("TypedAttr instance") -> Attribute {
        view: |cx, attr| attr.ty(cx).map(|_| attr), make: |_, attr| attr, syntax: FULL,
    }

    /// Dense, sparse or resource elements.
    ElementsAttr("constant vector/tensor attribute") -> Attribute {
        view: |cx, attr| attr.is_elements(cx).then_some(attr), make: |_, attr| attr, syntax: FULL,
    }

    /// `[...]`
    ArrayAttr("array attribute") -> Attribute {
        view: |cx, attr| attr.as_array(cx).map(|_| attr), make: |_, attr| attr, syntax: BRACKETED,
    }

    /// `{...}`
    DictionaryAttr("dictionary of named attribute values") -> Attribute {
        view: |cx, attr| attr.as_dictionary(cx).map(|_| attr),
        make: |_, attr| attr,
        syntax: Syntax { starts: |r| r.peek() == b'{', ..FULL },
    }

    /// `[{...}, {...}]`
    DictArrayAttr("Array of dictionary attributes") -> Attribute {
        view: |cx, attr| attr.as_array(cx)?.iter().all(|element| element.as_dictionary(cx).is_some()).then_some(attr),
        make: |_, attr| attr,
        syntax: BRACKETED,
    }

    /// `@name` or `@outer::@inner`.
    SymbolRefAttr("symbol reference attribute") -> Attribute {
        view: |cx, attr| attr.as_symbol_ref(cx).map(|_| attr), make: |_, attr| attr, syntax: SYMBOL,
    }

    /// `unit`, whose presence is all that it says.
    UnitAttr("unit attribute") -> () {
        view: |_, attr| (attr == Attribute::UNIT).then_some(()),
        make: |_, ()| Attribute::UNIT,
        syntax: Syntax { starts: |r| r.at_keyword("unit"), ..FULL },
    }

    /// `true` or `false`.
    BoolAttr("bool attribute") -> bool {
        view: |_, attr| attr.as_bool(),
        make: |_, value| Attribute::bool(value),
        syntax: Syntax {
            starts: |r| r.at_keyword("true") || r.at_keyword("false"),
            parse: |r| r.attribute_of_type(Type::I1),
            ..FULL
        },
    }

    /// An `i32`, written without its type.
    I32Attr("32-bit signless integer attribute") -> i64 {
        view: |cx, attr| int_of(cx, attr, Type::I32),
        make: |cx, value| Attribute::int(cx, Type::I32, value),
        syntax: Syntax { parse: |r| r.attribute_of_type(Type::I32), ..UNTYPED },
    }

    /// An `i64`, written without its type.
    I64Attr("64-bit signless integer attribute") -> i64 {
        view: |cx, attr| int_of(cx, attr, Type::I64),
        make: |cx, value| Attribute::int(cx, Type::I64, value),
        syntax: Syntax { parse: |r| r.attribute_of_type(Type::I64), ..UNTYPED },
    }

    /// An `index`, written without its type.
    IndexAttr("index attribute") -> i64 {
        view: |cx, attr| int_of(cx, attr, Type::INDEX),
        make: |cx, value| Attribute::int(cx, Type::INDEX, value),
        syntax: Syntax { parse: |r| r.attribute_of_type(Type::INDEX), ..UNTYPED },
    }

    /// A string. Its value ends before the first byte that is not UTF-8.
    StrAttr("string attribute") -> &'a str {
        view: |cx, attr| text_of(cx, attr),
        make: |cx, text| Attribute::string(cx, text),
        syntax: Syntax { starts: |r| r.peek() == b'"', parse: |r| r.attribute_of_type(Type::NONE), ..UNTYPED },
    }

    /// A string that is written `@name`. Its value ends before the first byte that is not UTF-8.
    SymbolNameAttr("string attribute") -> &'a str {
        view: |cx, attr| text_of(cx, attr),
        make: |cx, text| Attribute::string(cx, text),
        syntax: Syntax {
            parse: |r| r.symbol_name(),
            print: |w, attr| w.symbol_name(attr.as_bytes(w.cx()).unwrap_or_default()),
            ..SYMBOL
        },
    }

    /// `@name`. Its value ends before the first byte that is not UTF-8.
    FlatSymbolRefAttr("flat symbol reference attribute") -> &'a str {
        view: |cx, attr| text_of(cx, attr.as_symbol_ref(cx).filter(|symbol| symbol.nested.is_empty())?.root),
        make: Attribute::symbol_ref,
        syntax: SYMBOL,
    }

    /// Any type.
    TypeAttr("any type attribute") -> Type { view: |cx, attr| attr.as_type(cx), make: Attribute::of_type, syntax: TYPE }

    /// A function type.
    FunctionTypeAttr("type attribute of function type") -> Type {
        view: |cx, attr| attr.as_type(cx).filter(|ty| ty.as_function(cx).is_some()),
        make: Attribute::of_type,
        syntax: TYPE,
    }

    /// `array<i32: 1, 2>`, written `[1, 2]`.
    I32ArrayAttr("i32 dense array attribute") -> &'a [i32] {
        view: |cx, attr| attr.as_i32_array(cx),
        make: Attribute::i32_array,
        syntax: Syntax {
            parse: |r| Ok(Attribute::i32_array(r.cx(), &int_list(r)?)),
            print: |w, attr| write_int_list(w, I32ArrayAttr::get(w.cx(), attr)),
            ..BRACKETED
        },
    }

    /// `array<i64: 1, 2>`, written `[1, 2]`.
    I64ArrayAttr("i64 dense array attribute") -> &'a [i64] {
        view: |cx, attr| attr.as_i64_array(cx),
        make: Attribute::i64_array,
        syntax: Syntax {
            parse: |r| Ok(Attribute::i64_array(r.cx(), &int_list(r)?)),
            print: |w, attr| write_int_list(w, I64ArrayAttr::get(w.cx(), attr)),
            ..BRACKETED
        },
    }

    /// `affine_map<...>`
    AffineMapAttr("AffineMap attribute") -> &'a AffineMap {
        view: |cx, attr| attr.as_affine_map(cx),
        make: |cx, map| Attribute::affine_map(cx, map.clone()),
        syntax: Syntax { starts: |r| r.peek() == b'#' || r.at_keyword("affine_map"), ..FULL },
    }

    /// `affine_set<...>`
    IntegerSetAttr("IntegerSet attribute") -> &'a IntegerSet {
        view: |cx, attr| attr.as_integer_set(cx),
        make: |cx, set| Attribute::integer_set(cx, set.clone()),
        syntax: Syntax { starts: |r| r.peek() == b'#' || r.at_keyword("affine_set"), ..FULL },
    }
}
