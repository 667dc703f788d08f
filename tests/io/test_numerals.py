import numpy as np

from multiweights.io.numerals import as_number, parse_numbers


def test_decimals_are_rounded_exactly_as_python_rounds_them():
    rng = np.random.default_rng(0)
    words = [str(2**53 + k) for k in range(9)] + ["4503599627370497.5", "-0", "-.5", "5.", "1e-3"]
    for length in range(1, 26):
        for digits in rng.integers(ord("0"), ord("9") + 1, (1000, length), np.uint8):
            word, point = digits.tobytes().decode(), rng.integers(length + 1)
            words.append(f"{'-' * rng.integers(2)}{word[:point]}.{'0' * (point % 5)}{word[point:]}")
    values = parse_numbers(" ".join([*words, ""]).encode(), as_number)
    assert list(map(repr, values.tolist())) == [repr(float(word)) for word in words]


def test_words_that_are_no_number_give_nan():
    values = parse_numbers(b"- . -. --1 1-1 1.2.3 1_0 x 7 ", as_number)
    assert np.isnan(values).tolist() == [True] * 8 + [False]
