//! The floating-point formats, and their bit patterns.

/// How a format spends its special bit patterns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The largest exponent holds infinities and NaNs.
    Ieee,
    /// As `Ieee`, but the leading bit of the significand is stored.
    X87,
    /// No infinity; all ones is NaN.
    AllOnesNan,
    /// No infinity; negative zero is NaN.
    NegativeZeroNan,
    /// Every pattern is a number.
    Finite,
    /// Powers of two alone, with no sign and no zero; all ones is NaN.
    ExponentOnly,
}

#[derive(Clone, Copy)]
struct Encoding {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

macro_rules! float_formats {
    ($($variant:ident $name:literal $exponent:literal $fraction:literal $bias:literal $specials:ident,)*) => {
        /// A floating-point format.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum FloatFormat {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl FloatFormat {
            /// Every format, in the order of declaration.
            pub const ALL: &[FloatFormat] = &[$(Self::$variant),*];

            /// The name of the type, such as `f32`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            #[inline]
            const fn encoding(self) -> Encoding {
                const TABLE: &[Encoding] = &[$(Encoding {
                    exponent_bits: $exponent, fraction_bits: $fraction, bias: $bias, specials: Specials::$specials,
                }),*];
                TABLE[self as usize]
            }
        }
    };
}

float_formats! {
    F16 "f16" 5 10 15 Ieee,
    BF16 "bf16" 8 7 127 Ieee,
    F32 "f32" 8 23 127 Ieee,
    F64 "f64" 11 52 1023 Ieee,
    TF32 "tf32" 8 10 127 Ieee,
    F80 "f80" 15 63 16383 X87,
    F128 "f128" 15 112 16383 Ieee,
    F8E5M2 "f8E5M2" 5 2 15 Ieee,
    F8E4M3 "f8E4M3" 4 3 7 Ieee,
    F8E3M4 "f8E3M4" 3 4 3 Ieee,
    F8E4M3FN "f8E4M3FN" 4 3 7 AllOnesNan,
    F8E5M2FNUZ "f8E5M2FNUZ" 5 2 16 NegativeZeroNan,
    F8E4M3FNUZ "f8E4M3FNUZ" 4 3 8 NegativeZeroNan,
    F8E4M3B11FNUZ "f8E4M3B11FNUZ" 4 3 11 NegativeZeroNan,
    F8E8M0FNU "f8E8M0FNU" 8 0 127 ExponentOnly,
    F6E2M3FN "f6E2M3FN" 2 3 1 Finite,
    F6E3M2FN "f6E3M2FN" 3 2 3 Finite,
    F4E2M1FN "f4E2M1FN" 2 1 1 Finite,
}

/// What a bit pattern stands for, apart from its sign.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Magnitude {
    /// `significand * 2^exponent`.
    Finite {
        significand: u128,
        exponent: i32,
    },
    Infinite,
    Nan,
}

const fn ones(count: u32) -> u128 {
    (1 << count) - 1
}

impl Encoding {
    #[inline]
    const fn stored_bits(self) -> u32 {
        self.fraction_bits + matches!(self.specials, Specials::X87) as u32
    }

    #[inline]
    const fn sign_position(self) -> u32 {
        self.exponent_bits + self.stored_bits()
    }

    /// The exponent of the last place of the smallest numbers.
    #[inline]
    fn least_exponent(self) -> i32 {
        i32::from(self.specials != Specials::ExponentOnly) - self.bias - self.fraction_bits as i32
    }

    /// The exponent and fraction fields of the largest number, side by side.
    fn largest(self) -> u128 {
        let all = ones(self.exponent_bits + self.fraction_bits);
        match self.specials {
            Specials::Ieee | Specials::X87 => all - (1 << self.fraction_bits),
            Specials::AllOnesNan | Specials::ExponentOnly => all - 1,
            Specials::NegativeZeroNan | Specials::Finite => all,
        }
    }

    /// The fields of the nearest number, ties to even. They may exceed [`Self::largest`].
    fn round(self, significand: u128, exponent: i32) -> u128 {
        if significand == 0 {
            return 0;
        }
        let last_place = (exponent + significand.ilog2() as i32 - self.fraction_bits as i32).max(self.least_exponent());
        let rounded = match last_place - exponent {
            shift @ ..=0 => significand << -shift,
            shift @ 1..128 => (significand + ones(shift as u32 - 1) + (significand >> shift & 1)) >> shift,
            _ => 0,
        };
        // The leading bit carries into the exponent field.
        let fields = (((last_place - self.least_exponent()) as u128) << self.fraction_bits) + rounded;
        fields.saturating_sub(u128::from(self.specials == Specials::ExponentOnly))
    }
}

impl FloatFormat {
    /// The number of bits.
    #[inline]
    pub const fn width(self) -> u32 {
        let encoding = self.encoding();
        encoding.sign_position() + !matches!(encoding.specials, Specials::ExponentOnly) as u32
    }

    /// The number of significant bits, the leading one included.
    #[inline]
    pub const fn precision(self) -> u32 {
        self.encoding().fraction_bits + 1
    }

    /// The format whose type is written `name`.
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.name().as_bytes() == name.as_ref())
    }

    /// The bits of the number nearest to `value`.
    ///
    /// What is too large becomes infinite, or NaN if the format has no infinity, or else its largest number.
    #[inline]
    pub fn bits_from_f64(self, value: f64) -> u128 {
        match self {
            Self::F64 => value.to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            _ => self.encode(Self::F64.decode(value.to_bits().into())),
        }
    }

    /// The `f64` nearest to the number with these bits. It is exact for all formats but `f80` and `f128`.
    #[inline]
    pub fn bits_to_f64(self, bits: u128) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits as u64),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(Self::F64.encode(self.decode(bits)) as u64),
        }
    }

    /// Whether the sign is negative, and the magnitude.
    #[inline(always)]
    pub(crate) fn decode(self, bits: u128) -> (bool, Magnitude) {
        let encoding = self.encoding();
        let negative = bits >> encoding.sign_position() & 1 == 1;
        let biased = bits >> encoding.stored_bits() & ones(encoding.exponent_bits);
        let fraction = bits & ones(encoding.fraction_bits);
        let fields = biased << encoding.fraction_bits | fraction;
        let leading_bit = match encoding.specials {
            Specials::X87 => bits >> encoding.fraction_bits & 1 == 1,
            Specials::ExponentOnly => true,
            _ => biased != 0,
        };
        let magnitude = match encoding.specials {
            Specials::NegativeZeroNan if negative && fields == 0 => Magnitude::Nan,
            Specials::X87 if biased != 0 && !leading_bit => Magnitude::Nan,
            Specials::Ieee | Specials::X87 if fields == encoding.largest() + 1 => Magnitude::Infinite,
            _ if fields > encoding.largest() => Magnitude::Nan,
            _ => Magnitude::Finite {
                significand: u128::from(leading_bit) << encoding.fraction_bits | fraction,
                exponent: (biased as i32 - encoding.bias - encoding.fraction_bits as i32)
                    .max(encoding.least_exponent()),
            },
        };
        (negative, magnitude)
    }

    fn encode(self, (negative, magnitude): (bool, Magnitude)) -> u128 {
        let encoding = self.encoding();
        let (largest, sign_bit) = (encoding.largest(), 1 << encoding.sign_position());
        let is_zero = matches!(magnitude, Magnitude::Finite { significand: 0, .. });
        let fields = match magnitude {
            Magnitude::Finite { significand, exponent } => encoding.round(significand, exponent).min(largest + 1),
            Magnitude::Infinite | Magnitude::Nan => largest + 1,
        };
        let fields = match encoding.specials {
            Specials::Ieee | Specials::X87 if magnitude == Magnitude::Nan => fields | 1 << (encoding.fraction_bits - 1),
            Specials::NegativeZeroNan if fields > largest => return sign_bit,
            Specials::NegativeZeroNan if fields == 0 => return 0,
            Specials::ExponentOnly => return if negative && !is_zero { largest + 1 } else { fields },
            Specials::Finite => fields.min(largest),
            _ => fields,
        };
        let biased = fields >> encoding.fraction_bits;
        let leading_bit = u128::from(encoding.specials == Specials::X87 && biased != 0) << encoding.fraction_bits;
        let sign = if negative { sign_bit } else { 0 };
        sign | biased << encoding.stored_bits() | leading_bit | fields & ones(encoding.fraction_bits)
    }
}
