"""Gradients of random costs against finite differences, through the public interface alone."""
