//! The examples of MFG's chapter on tensor `reduce` and `trans`.

use crate::harness::*;

#[test]
fn find_first_index_along_x() {
    let body = "
        @bounds(3, 3)
        def weight |i, j| { 3-abs(i-1)-abs(j-1) }
        def upper by reduce<weight>.find_first_index(dim=0) |i, j, val| { val <= i+j }
        [upper(0), upper(1), upper(2)]";
    value("", body, "2, 2, 0");
}

#[test]
fn reduce_removes_the_axis_that_it_runs_along() {
    let body = "
        @bounds(5, 2)
        def t |i, j| { i }
        def along_x by reduce<t>.accumulate(dim=0, init=0) |_, _, val, accm| { accm + val }
        def along_y by reduce<t>.accumulate(dim=1, init=0) |_, _, val, accm| { accm + val }
        [along_x.extent(), along_x(1), along_y.extent(), along_y(4)]";
    value("", body, "2, 10, 5, 8");
}

#[test]
fn accumulate_finds_a_median_in_running_sums() {
    let body = "
        @bounds(256, 3)
        def histCumSum |i, rgb| { 4 * (i >= 10 * rgb) + 6 * (i >= 100 + rgb) + 2 * (i >= 200) }
        def median by reduce<histCumSum>.accumulate(dim=0, init=-1) |i, rgb, val, accm| {
          ifel(accm != -1, accm, ...)
          elif(val < histCumSum(255, rgb)/2, -1, i)
        }
        [median(0), median(1), median(2)]";
    value("", body, "100, 101, 102");
}

#[test]
fn a_reduce_to_one_value_is_bound_by_def_or_let() {
    let body = "
        @bounds(4)
        def wcumsum |i| { w(i) }
        mut! trans<wcumsum>.cumsum!(dim=0)
        let index = 5
        def by_def by reduce<wcumsum>.find_first_index(dim=0) |_, val| { index < val }
        let by_let = reduce<wcumsum>.find_first_index(dim=0) |_, val| { index < val }
        [wcumsum(0), wcumsum(1), wcumsum(2), wcumsum(3), by_def, by_let]";
    value("def w by [3, 2, 3, 1]", body, "3, 5, 8, 9, 2, 2");
}

#[test]
fn sort_ascends() {
    let body = "
        @bounds(4)
        def wmat |i| { w(i) }
        mut! trans<wmat>.sort!(dim=0)
        [wmat(0), wmat(1), wmat(2), wmat(3)]";
    value("def w by [3, -2, 3, 1]", body, "-2, 1, 3, 3");
}

#[test]
fn for_each_builds_a_weighted_histogram() {
    let program = "
        def weight by [[1, 2, 1], [2, 3, 2], [1, 2, 1]]
        def result_u8 |x, y| {
          @bounds(256, 4)
          def hist |i, col| { 0 }
          weight.for_each |ix, iy, wval| {
             let [b, g, r, a] = input_u8(ix+x, iy+y)
             mut! hist(b, 0) += wval
             mut! hist(g, 1) += wval
             mut! hist(r, 2) += wval
             mut! hist(a, 3) += wval
          }
          u8[hist(7, 0), hist(1, 1), hist(2, 2), hist(255, 3)]
        }";
    let picture = Picture::new(3, 3, |x, y| [7, x as u8, y as u8, 255 * u8::from(x == y)]);
    assert_eq!(Run::new(program).on(&picture).pixels[0], [15, 7, 4, 5]);
}
