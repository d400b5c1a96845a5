"""Loops over points and narrow tables, as people write them for Numba."""

import math

import numpy as np


def pairwise(points):
    count, size = points.shape
    out = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            total = 0.0
            for k in range(size):
                total += (points[i, k] - points[j, k]) ** 2
            out[i, j] = math.sqrt(total)
    return out


def forces(points):
    count, size = points.shape
    out = np.zeros((count, size))
    for i in range(count):
        for j in range(count):
            if i != j:
                square = 0.0
                for k in range(size):
                    square += (points[j, k] - points[i, k]) ** 2
                for k in range(size):
                    out[i, k] += (points[j, k] - points[i, k]) / (square * math.sqrt(square))
    return out


def nearest(points):
    """Among the first ten."""
    out = np.empty(len(points), np.int64)
    for i in range(len(points)):
        least, place = np.inf, 0
        for centre in range(10):
            total = 0.0
            for k in range(points.shape[1]):
                total += (points[i, k] - points[centre, k]) ** 2
            if total < least:
                least, place = total, centre
        out[i] = place
    return out


def unit_rows(table):
    out = np.empty_like(table)
    for i in range(table.shape[0]):
        total = 0.0
        for k in range(table.shape[1]):
            total += table[i, k] * table[i, k]
        for k in range(table.shape[1]):
            out[i, k] = table[i, k] / math.sqrt(total)
    return out


def softmax_rows(table):
    out = np.empty_like(table)
    for i in range(table.shape[0]):
        total = 0.0
        for k in range(table.shape[1]):
            out[i, k] = math.exp(table[i, k])
            total += out[i, k]
        for k in range(table.shape[1]):
            out[i, k] /= total
    return out


def column_sums(table):
    out = np.zeros(table.shape[1])
    for i in range(table.shape[0]):
        for k in range(table.shape[1]):
            out[k] += table[i, k]
    return out


def products(table):
    count, size = table.shape
    out = np.zeros((size, size))
    for i in range(count):
        for a in range(size):
            for b in range(size):
                out[a, b] += table[i, a] * table[i, b]
    return out


def centroids(table):
    """By the signs of the first and the last column."""
    out = np.zeros((4, table.shape[1]))
    for i in range(table.shape[0]):
        group = 2 * (table[i, 0] > 0) + (table[i, -1] > 0)
        for k in range(table.shape[1]):
            out[group, k] += table[i, k]
    return out


def looked_up(table):
    """Each row's first element, on a curve through the first column."""
    out = np.empty(len(table))
    for i in range(len(table)):
        place = abs(table[i, 0]) * 100
        below = int(place)
        out[i] = table[below, 0] + (place - below) * (table[below + 1, 0] - table[below, 0])
    return out
