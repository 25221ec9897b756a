/* Compares a matrix's products with sums over MatGetRow. */
#ifndef TESTS_PETSC_ORACLE_H
#define TESTS_PETSC_ORACLE_H

#include "support.h"

/* More than any matrix is read in place for. */
enum { MANY_PRODUCTS = 60 };

/* Checks every form of product, plain and transposed, and that Plait did each. */
PetscErrorCode check_products(Mat a);

PetscErrorCode repeat_products(Mat a, bool transposed, int count);

#endif
