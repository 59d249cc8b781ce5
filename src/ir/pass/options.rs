//! Typed options of passes.

/// The options of a pass: a struct that lists its fields, so that text can set them.
pub trait Options: Clone + Send + Sync + 'static {
    /// One entry for each option.
    fn fields(&mut self) -> Vec<OptionField<'_>>;
}

/// No options.
impl Options for () {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        Vec::new()
    }
}

/// One field of an [`Options`] struct.
pub struct OptionField<'a> {
    pub(super) name: &'static str,
    help: &'static str,
    pub(super) value: &'a mut dyn OptionValue,
}

impl<'a> OptionField<'a> {
    /// The option that text calls `name`.
    pub fn new(name: &'static str, help: &'static str, value: &'a mut dyn OptionValue) -> Self {
        Self { name, help, value }
    }

    pub(super) fn info(&self) -> OptionInfo {
        OptionInfo { name: self.name, help: self.help, value: self.value.text() }
    }
}

/// An option of a pass, as it is now set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionInfo {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// Its value as text.
    pub value: String,
}

/// A type that an option may have.
pub trait OptionValue {
    /// Takes the value that `text` spells, which is empty if only the option's name was given. The error says what was
    /// expected, as in `"true or false"`.
    fn set(&mut self, text: &str) -> Result<(), String>;

    /// The text that sets this value.
    fn text(&self) -> String;
}

impl OptionValue for bool {
    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = match text.to_ascii_lowercase().as_str() {
            "" | "1" | "true" => true,
            "0" | "false" => false,
            _ => return Err("true or false".into()),
        };
        Ok(())
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

macro_rules! parsed_values {
    ($($($ty:ty),* => $expected:literal;)*) => {$($(
        impl OptionValue for $ty {
            fn set(&mut self, text: &str) -> Result<(), String> {
                *self = text.parse().map_err(|_| format!("{} ({})", $expected, stringify!($ty)))?;
                Ok(())
            }

            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*)*};
}

parsed_values! {
    i32, i64 => "an integer";
    u32, u64, usize => "an integer that is not negative";
    f64 => "a number";
    String => "text";
}

/// Items separated by commas.
impl<T: OptionValue + Default> OptionValue for Vec<T> {
    fn set(&mut self, text: &str) -> Result<(), String> {
        self.clear();
        for item in text.split_terminator(',') {
            let mut value = T::default();
            value.set(item.trim())?;
            self.push(value);
        }
        Ok(())
    }

    fn text(&self) -> String {
        self.iter().map(T::text).collect::<Vec<_>>().join(",")
    }
}
