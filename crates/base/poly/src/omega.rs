//! Finds an integer point, or proves that there is none, by Pugh's Omega test.

use crate::Result;
use crate::row::{Budget, Row, Rows, combine};

type Point = Vec<i128>;

/// Each level of the recursion removes a column or an equality, so its depth is small.
pub(crate) fn solve(rows: Rows, budget: &mut Budget) -> Result<Option<Point>> {
    budget.spend(1 + rows.equalities.len() + rows.inequalities.len())?;
    let Some(mut rows) = rows.tighten() else { return Ok(None) };
    if let Some(equality) = rows.equalities.pop() {
        return solve_on_plane(rows, equality, budget);
    }
    let used = |&column: &usize| rows.inequalities.iter().any(|row| row.factors[column] != 0);
    // Among equals the last column goes first, so the first gets the value nearest to zero.
    let Some(column) = (0..rows.columns).rev().filter(used).min_by_key(|&c| rows.cost(c)) else {
        return Ok(Some(vec![0; rows.columns]));
    };
    let Some(point) = solve(rows.shadow(column, false, budget)?, budget)? else { return Ok(None) };
    if let Some(point) = lift(&rows, column, point)? {
        return Ok(Some(point));
    }
    match solve(rows.shadow(column, true, budget)?, budget)? {
        Some(point) => lift(&rows, column, point),
        None => solve_splinters(&rows, column, budget),
    }
}

/// Changes basis, as Euclid's algorithm does, until the equality gives one column outright.
fn solve_on_plane(mut rows: Rows, mut plane: Row, budget: &mut Budget) -> Result<Option<Point>> {
    // Each step adds `change` to the value of a column.
    let mut steps: Vec<(usize, Row)> = Vec::new();
    let used = |plane: &Row| {
        let columns = (0..plane.factors.len()).rev().filter(|&c| plane.factors[c] != 0);
        columns.min_by_key(|&column| plane.factors[column].abs())
    };
    while let Some(column) = used(&plane) {
        let pivot = plane.factors[column];
        let quotient = |entry: i128| -entry.div_euclid(pivot);
        let factors = plane.factors.iter().map(|&factor| quotient(factor)).collect();
        let mut change = Row { factors, constant: quotient(plane.constant) };
        // The factors have no common divisor, so the smallest reaches 1 and the column then goes.
        if pivot.abs() != 1 {
            change.factors[column] = 0;
        }
        for row in rows.all_mut().chain([&mut plane]).filter(|row| row.factors[column] != 0) {
            *row = row.combine(1, &change, row.factors[column])?;
        }
        steps.push((column, change));
    }
    let Some(mut point) = solve(rows, budget)? else { return Ok(None) };
    for (column, change) in steps.iter().rev() {
        point[*column] = combine(1, point[*column], 1, change.at(&point)?)?;
    }
    Ok(Some(point))
}

/// Completes a point of the shadow with the column's value nearest to zero, if it has one.
fn lift(rows: &Rows, column: usize, mut point: Point) -> Result<Option<Point>> {
    point[column] = 0;
    let (mut low, mut high) = (i128::MIN, i128::MAX);
    for row in rows.bounds(column, 1) {
        low = low.max(-row.at(&point)?.div_euclid(row.factors[column]));
    }
    for row in rows.bounds(column, -1) {
        high = high.min(row.at(&point)?.div_euclid(-row.factors[column]));
    }
    Ok((low <= high).then(|| {
        point[column] = 0.clamp(low, high);
        point
    }))
}

/// A point outside the dark shadow lies close to one of the column's bounds, on either side that
/// one cares to choose. Tries each such plane, or each plane across a thinner slab if there is one.
fn solve_splinters(rows: &Rows, column: usize, budget: &mut Budget) -> Result<Option<Point>> {
    let near = |sign: i128| -> Result<Vec<(&Row, i128)>> {
        let facing = rows.bounds(column, -sign).map(|row| row.factors[column].abs());
        let most = facing.max().unwrap_or(1);
        let reach = |row: &Row| combine(row.factors[column].abs(), most - 1, -1, most);
        rows.bounds(column, sign).map(|row| Ok((row, reach(row)?.div_euclid(most)))).collect()
    };
    // `tighten` leaves the two sides of a slab next to each other.
    let slabs = rows.inequalities.windows(2).filter_map(|pair| {
        let opposite = pair[0].factors.iter().zip(&pair[1].factors).all(|(a, b)| *a == -b);
        opposite.then(|| vec![(&pair[0], pair[0].constant.saturating_add(pair[1].constant))])
    });
    let count = |planes: &Vec<(&Row, i128)>| {
        planes.iter().fold(0i128, |sum, (_, last)| sum.saturating_add(*last).saturating_add(1))
    };
    let planes = [near(1)?, near(-1)?].into_iter().chain(slabs).min_by_key(count);
    for (row, last) in planes.unwrap_or_default() {
        for distance in 0..=last {
            let mut slice = rows.clone();
            let constant = combine(1, row.constant, -1, distance)?;
            slice.equalities.push(Row { factors: row.factors.clone(), constant });
            if let Some(point) = solve(slice, budget)? {
                return Ok(Some(point));
            }
        }
    }
    Ok(None)
}
