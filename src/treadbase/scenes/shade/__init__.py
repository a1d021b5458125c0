"""The default method: estimate the shade, and keep the rest.

In logs, photo = albedo + shade. The photo is cut into small `patches`, and the `laser` says
what it can about each, though it understates `pale` ground. Every border between two patches is
then put down to albedo or to shade, and one sparse system gives the `levels` that suit both the
borders and the laser. The `tint` of sun and sky is taken out, and the pixels' own `texture` and
the road's `markings` and faint `lines` are put back.
"""
