//! A request's choice of model.

/// A request's `model`, unless it leaves the choice to the configuration.
pub(crate) fn named(model: &Option<String>) -> Option<&str> {
    model.as_deref().map(str::trim).filter(|name| !["", "default"].contains(name))
}

/// For the report, if the model that was used is not the one asked for.
pub(crate) fn stand_in(model: &Option<String>, used: &str) -> Option<String> {
    let asked = named(model).filter(|asked| !used.ends_with(asked))?;
    Some(format!("{used} was used in place of `{asked}`"))
}
