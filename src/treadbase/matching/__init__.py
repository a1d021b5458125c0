"""Rank references for a mark, by comparing the features of a frozen backbone.

A search is a cascade. Each pass is dearer than the last, and sees fewer references:

1. `texture` scores every reference by the kinds of pattern that it holds, wherever they lie.
2. `sketch` places the mark roughly on each that is left.
3. `coarse` finds the best poses, rigidly.
4. `fine` lets each patch of the mark slide, on a short list.
5. `second_look` adds deeper features, and discounts treads that would fit anything.
6. `inspection` redraws the mark on each leader, and `verdict` weighs what contradicts it.

Start at `ranking.Ranking`, which joins marks and scales, and then read `verdict.judge`.
`cascade` runs the first five passes for one mark at one scale.
`query`, `poses` and `steering` prepare the mark, `features` describes pictures, and `index` stores
them.

A *cell* is one feature vector, and a *patch* is a few cells that move together. A *pose* is a
turn, a mirroring and a size, and a *placement* says where a posed mark lies on a reference. A
gallery has a *row* for each reference, and the index keeps its description at a *slot*.

Maps are (row, column, channel) unless a comment says otherwise, and within each kind of channel
the strongest come last. Points are (x, y), and a matrix named `to_b` or `from_a` acts on them.
"""
