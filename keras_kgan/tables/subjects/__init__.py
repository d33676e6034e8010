"""Rows that belong together. A subject is whom or what they are about: a patient, say."""
