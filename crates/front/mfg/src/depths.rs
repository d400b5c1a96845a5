//! A filter that has a result of each depth is two filters in one file.

use crate::syntax::ast::{Definition, Item, Statement};

/// The position of the first result, if one of the other depth follows it.
pub(crate) fn first_of_two(items: &[Item]) -> Option<usize> {
    let position = |wanted: &str| {
        items.iter().position(|item| matches!(item, Item::Statement(Statement::Def { name, .. }) if name.text == wanted))
    };
    Some(position("result_u8")?.min(position("result_u16")?))
}

/// What stands up to the first result, and all that describes the filter to its user.
pub(crate) fn first(items: Vec<Item>, result: usize) -> Vec<Item> {
    let is_shared =
        |item: &Item| matches!(item, Item::Title(_) | Item::Version(_) | Item::Parameter(_));
    let kept = items.into_iter().enumerate().filter(|(n, item)| *n <= result || is_shared(item));
    kept.map(|(_, item)| item).collect()
}

/// All but the first result, and the computed tensors and samplers above it.
pub(crate) fn second(items: Vec<Item>, result: usize) -> Vec<Item> {
    let is_own = |item: &Item| {
        matches!(
            item,
            Item::Statement(
                Statement::Sampler { .. }
                    | Statement::Def { definition: Definition::Computed { .. }, .. }
            )
        )
    };
    let kept = items.into_iter().enumerate().filter(|(n, item)| *n > result || !is_own(item));
    kept.map(|(_, item)| item).collect()
}
