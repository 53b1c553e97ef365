"""docs/arithmetic.md in Python integers and fractions. It uses nothing of decorrgen."""

import copy
import math
from fractions import Fraction
from types import SimpleNamespace


def two(exponent):
    return Fraction(2) ** exponent


def lg(value):
    guess = math.floor(math.log2(value))
    return next(e for e in (guess + 1, guess, guess - 1) if two(e) <= value)


def limit(value, low, high):
    return min(max(value, low), high)


def shr(a, s):
    return a >> s if s >= 0 else a << -s


def sat(a, bits):
    return limit(a, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def round_by(mode, value):
    if mode == "half-even":
        return round(value)
    return math.floor(value + Fraction(1, 2) * (mode == "half-up"))


def word(int_bits, frac):
    return SimpleNamespace(int=int_bits, frac=frac, bits=int_bits + frac)


def plain_model(keys, inputs, ignored=(), writes=None):
    """`keys` is a resolved spec.toml. Returns the y codes, the status words and the final W.

    `ignored` holds the samples with tuser high, and `writes[k]` the (name, value) pairs that take
    effect before sample k.
    """
    formats, step, guard = keys["formats"], keys["step"], keys["guard"]
    U, Y, A = (word(*map(int, formats[f][1:].split("."))) for f in ("input", "output", "weight"))
    n, D, eta0 = keys["channels"], keys["array"]["update_delay"], Fraction(step["size"])
    mode = formats["rounding"]
    E = keys["dc"]["extra_bits"] * keys["remove_dc"]
    X = word(U.int + keys["input_shift"], U.frac + E - keys["input_shift"])
    T = A.bits - formats["multiplier_bits"]
    Z = word(Y.int, formats["update_bits"] + formats["update_guard_bits"] - Y.int)
    lines, given = range(n), keys["initial_weight"]
    given = given if isinstance(given, list) else [[given * (i == j) for j in lines] for i in lines]
    W0 = [[round(Fraction(value) * two(A.frac)) for value in row] for row in given]
    w0 = max(W0[i][i] for i in lines)
    controlled, F = keys["control"] != "none", 28 + lg(1 / eta0)
    STEP = round(eta0 * two(F))
    K = lg(keys["dc"]["time_constant"])

    if step["normalize"]:
        G, g, upcoming, P = 15, 0, 0, step["interval"]
        fx = limit(X.int + 7 - lg(step["delta"]), 2, 22) - X.int
        d = max(1, round(Fraction(step["delta"]) * two(fx + 2)))
        e = lg(d / two(fx + 2) / eta0)
        N = math.floor((STEP / two(F) if controlled else eta0) * two(fx + 2 + e + 30))
        rate = 1 - Fraction(step["smoothing"])
        rate = round(rate * two(5 - lg(rate))) / two(5 - lg(rate))
        m, s = rate.numerator, lg(rate.denominator)
        Bx, By = (round(Fraction(step["initial_power"]) * two(2 * f)) << s for f in (fx, 7))
    elif controlled:
        G, e, g = 15, F - 32, math.isqrt(STEP >> 2)
    else:
        G, e = 8, lg(1 / eta0)
        g = round(256 * math.sqrt(eta0 * two(e)))
    H = math.ceil(Fraction(guard["leak_above"]) * 2 ** (A.bits - 1))
    L = limit(lg(H / (Fraction(5, 4) * two(A.frac - e))), 1, A.bits - 1)

    W, used = copy.deepcopy(W0), W0
    frozen, learnt, age = False, [[0] * n] * 2, 0
    dc, ys, leaks, statuses = [0] * n, [], [], []
    phase = overload_count = carried = 0
    resume, reload_at = D, None
    for k, u in enumerate(inputs):
        just_loaded = False
        for name, value in (writes or {}).get(k, ()):
            if name == "FREEZE":
                frozen = value
            elif name == "STEP" and step["normalize"]:
                N = math.floor(value * two(fx + 2 + e + 30 - F))
            elif name == "STEP":
                g = math.isqrt(value >> 2)
            elif name == "SNAPSHOT":
                buffer = (
                    used,
                    [each >> K for each in dc],
                    (Bx >> s, By >> s) if step["normalize"] else (),
                )
            else:
                used = W0 if name == "RESTART" else buffer[0]
                W, resume, reload_at, carried = (
                    copy.deepcopy(used),
                    k + D,
                    None,
                    2 * (name == "RESTART"),
                )
            if name == "LOAD":
                dc, learnt, age = [each << K for each in buffer[1]], [[0] * n] * 2, 2**40
                if just_loaded := step["normalize"]:
                    Bx, By = (each << s for each in buffer[2])

        x, saturated, used = u, False, copy.deepcopy(W)
        if keys["remove_dc"]:
            exact = [(u[i] << E) - (dc[i] >> K) for i in lines]
            x = [sat(value, X.bits) for value in exact]
            saturated = x != exact
            if k not in ignored:
                dc = [dc[i] + (learnt[0][i] << K - limit(lg(age or 1) - 2, 3, K)) for i in lines]
                learnt, age = [learnt[1], x], age + 1

        scale = two(Y.frac - (A.frac - T + X.frac))
        exact = [round_by(mode, sum((W[i][j] >> T) * x[j] for j in lines) * scale) for i in lines]
        y = [sat(value, Y.bits) for value in exact]
        ys.append(y)

        leaks.append([guard["leak"] and W[i][i] >= H for i in lines])
        overloaded = any(y[i] != exact[i] and W[i][i] >= 2 * w0 for i in lines)
        alarm = any(W[i][i] < 0 for i in lines)
        if k not in ignored:
            overload_count = overload_count + 1 if overloaded else 0
            alarm |= 0 < guard["overload_samples"] <= overload_count
        if guard["restart"] and alarm and reload_at is None:
            reload_at = k + guard["restart_delay"]
        statuses.append(carried | (saturated or y != exact) | 4 * any(leaks[k]))

        if step["normalize"]:
            if k not in ignored and not just_loaded:
                Bx += m * (sum(shr(value, X.frac - fx) ** 2 for value in x) - (Bx >> s))
                By += m * (sum(shr(value, Y.frac - 7) ** 2 for value in y) - (By >> s))
            if (k + 1) % P == 0:
                level = math.isqrt(Bx >> s) * (128 + math.isqrt(By >> s))
                upcoming = min(math.isqrt(N // (d + (level >> 5))), 2**15)
            if (k + 2) % P == 0:
                g = upcoming
        strobe, phase = divmod(phase + g * g, 4**G)

        carried = 0
        if frozen:
            resume, reload_at = k + 1 + D, None
        elif reload_at == k:
            W = copy.deepcopy(W0)
            resume, reload_at, carried = k + 1 + D, None, 2
        elif k >= resume and k - D not in ignored:
            scale = two(Z.frac - Y.frac - G)
            z = [sat(round_by(mode, g * value * scale), Z.bits) for value in ys[k - D]]
            for i in lines:
                for j in range(i, n):
                    error = (i == j) * g * g / two(2 * G) - z[i] * z[j] / two(2 * Z.frac)
                    leak = W[i][j] >> L if strobe and (leaks[k - D][i] or leaks[k - D][j]) else 0
                    exact = W[i][j] + round_by(mode, two(A.frac - e) * error) - leak
                    W[i][j] = W[j][i] = sat(exact, A.bits)
                    carried |= W[i][j] != exact
    return ys, statuses, W
