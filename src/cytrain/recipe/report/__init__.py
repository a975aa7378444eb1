"""NAME.html: `facts` are measured by stages, kept by the `recorder`, and laid out by `page`."""
