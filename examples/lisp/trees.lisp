; Counts the pairs in many short-lived trees, while one more tree stays alive.
(define (tree depth)
  (if (= depth 0) nil (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (size tree)
  (if tree (+ 1 (+ (size (car tree)) (size (cdr tree)))) 0))

(define (churn rounds depth kept)
  (if (< 0 rounds) (+ (size (tree depth)) (churn (- rounds 1) depth kept)) (size kept)))

(define (main rounds depth)
  (churn rounds depth (tree depth)))
