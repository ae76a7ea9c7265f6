"""Notes become word events."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SENTENCE_END = r"[.!?]+([\s\pZ]|$)|[。！？]|\n\s*\n"
NOT_LETTERS = r"[^\pL\pM]+"
NOTES_PER_BATCH = 20_000


def words_of(notes: pd.DataFrame) -> pd.DataFrame:
    """One row per word of the column `text`, as `code`, with its `sentence` and the note's other columns.

    Words are lower-cased runs of letters in any alphabet. They are not lemmatised.
    """
    notes = notes.astype({"text": "str"}).dropna(subset="text")
    # Sentences are numbered in an order that the order of input rows cannot change.
    notes = notes.sort_values(list(notes.columns), key=_by_value, ignore_index=True)
    note_numbers = []
    sentence_numbers = []
    batches = []
    sentences_seen = 0
    for first in range(0, max(len(notes), 1), NOTES_PER_BATCH):
        text = pa.array(notes["text"].iloc[first : first + NOTES_PER_BATCH].tolist(), pa.large_string())
        sentences = pc.split_pattern_regex(pc.utf8_lower(pc.utf8_normalize(text, "NFC")), SENTENCE_END)
        words = pc.split_pattern_regex(sentences.flatten(), NOT_LETTERS)
        is_word = pc.not_equal(words.flatten(), "")
        sentence = pc.list_parent_indices(words).filter(is_word).to_numpy()
        note_numbers.append(pc.list_parent_indices(sentences).to_numpy()[sentence] + first)
        sentence_numbers.append(sentence + sentences_seen)
        batches.append(words.flatten().filter(is_word).dictionary_encode())
        sentences_seen += len(words)
    context = notes.drop(columns="text")
    context = context.astype(dict.fromkeys(context.select_dtypes(["str", "object"]), "category"))
    return (
        context.take(np.concatenate(note_numbers))
        .reset_index(drop=True)
        .assign(code=pa.chunked_array(batches).to_pandas(), sentence=np.concatenate(sentence_numbers))
    )


def _by_value(column: pd.Series) -> pd.Series:
    return column.astype("str") if isinstance(column.dtype, pd.CategoricalDtype) else column
